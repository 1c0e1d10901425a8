"""`culint what-if`."""

from argparse import Namespace

from msgspec import structs

from culint.cli.arguments import request_from
from culint.cli.progress import progress_line
from culint.cli.reporting import show
from culint.cuda.archlists import parse_list
from culint.engine.errors import UsageError
from culint.engine.settings import Settings
from culint.engine.what_if import what_if


def run(arguments: Namespace) -> int:
    request = request_from(arguments)
    flags = request.flags
    try:
        added = parse_list(" ".join(arguments.add_arch)) if arguments.add_arch else ()
    except ValueError as error:
        raise UsageError(f"--add-arch: {error}") from error
    if not (added or flags.min_cuda or flags.max_cuda):
        raise UsageError("say what would change, with --add-arch, --min-cuda or --max-cuda")
    change = Settings(added_archs=added, min_cuda=flags.min_cuda, max_cuda=flags.max_cuda)
    today = structs.replace(request, flags=structs.replace(flags, min_cuda=None, max_cuda=None))
    with progress_line(quiet=arguments.quiet) as progress:
        report = what_if(today, change, progress)
    return show(report, arguments, "Only the findings that the change would bring are counted.")
