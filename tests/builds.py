"""Reading a build from texts, for the tests of the build readers."""

from culint.buildfiles.read import read_build
from culint.cuda.configs import OF_TOOLKIT
from culint.cuda.toolkits import Version
from culint.source.files import Files
from culint.source.options import Options
from culint.source.paths import absolute

ROOT = absolute("/no/such/project")
# A project that narrows the user's list to its own, and that again for one kernel.
INTERSECT = """
function(common out ours theirs)
  foreach(arch IN LISTS ours)
    string(REGEX REPLACE "[af]$" "" plain ${arch})
    if(plain IN_LIST theirs)
      list(APPEND kept ${arch})
    endif()
  endforeach()
  set(${out} ${kept} PARENT_SCOPE)
endfunction()
function(build_for source)
  foreach(arch ${ARGN})
    string(REPLACE "." "" arch ${arch})
    set_property(SOURCE ${source} APPEND PROPERTY
      COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CUDA>:-gencode;arch=compute_${arch},code=sm_${arch}>")
  endforeach()
endfunction()
set(KNOWN_ARCHS 8.0 9.0 10.0)
execute_process(COMMAND ask-the-gpu OUTPUT_VARIABLE USER_ARCHS)
common(ALL "${KNOWN_ARCHS}" "${USER_ARCHS}")
common(FAST "9.0a;12.0a" "${ALL}")
build_for(a.cu ${ALL})
build_for(b.cu ${FAST})
add_library(x a.cu b.cu)
"""


class Read:
    """The build of a project whose files exist only as buffers. Sources are named and left empty."""

    def __init__(self, texts, sources=("a.cu",), root=ROOT, **options):
        self.root = root
        texts = dict.fromkeys(sources, "") | ({"CMakeLists.txt": texts} if isinstance(texts, str | bytes) else texts)
        self.files = Files({absolute(root, name): t.encode() if isinstance(t, str) else t for name, t in texts.items()})
        self.build = read_build(root, list(self.files.buffers), self.files, lambda _: Options(**options))

    def of(self, name="a.cu"):
        (file_build,) = self.build.of_file(absolute(self.root, name))
        return file_build

    def default(self, name):
        return self.build.default_for(absolute(self.root, name))

    def images(self, name="a.cu", toolkit="13.0"):
        return names(self.of(name), toolkit)

    def text(self, span):
        return self.files[span.path].excerpt(span.start, span.end)


def names(file_build, toolkit="13.0"):
    if file_build.images is None:
        return None
    return " ".join(str(image) for image, asked in file_build.images if asked & OF_TOOLKIT[Version.parse(toolkit)])
