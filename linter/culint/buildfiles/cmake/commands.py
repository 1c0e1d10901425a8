"""Every built-in command, by name."""

from culint.buildfiles.cmake import (
    cuda_language,
    file_commands,
    project_commands,
    rapids,
    target_commands,
    variable_commands,
)
from culint.buildfiles.cmake.interpreter import Handler
from culint.buildfiles.cmake.list_command import list_command
from culint.buildfiles.cmake.plain import plain
from culint.buildfiles.cmake.string_command import string_command
from culint.buildfiles.cmake.target_commands import adds_to_directory, adds_to_target, sets_properties

_WITHOUT_EFFECT = """
    add_dependencies add_link_options add_test
    configure_file configure_package_config_file define_property enable_testing export
    install link_directories link_libraries
    mark_as_advanced set_directory_properties set_tests_properties source_group target_compile_features
    target_link_directories target_link_options target_precompile_headers write_basic_package_version_file
"""
_ADDING_A_TARGET = """
    add_executable add_library cuda_add_executable cuda_add_library nanobind_add_module pybind11_add_module
    python3_add_library python_add_library
    cuda_compile cuda_compile_cubin cuda_compile_fatbin cuda_compile_ptx
"""

COMMANDS: dict[str, Handler | None] = {
    "": project_commands.unknown_command,
    **dict.fromkeys(_WITHOUT_EFFECT.split()),
    "set": variable_commands.set_variable,
    "unset": plain(variable_commands.unset),
    **dict.fromkeys(("option", "cmake_dependent_option"), variable_commands.option),
    "math": plain(variable_commands.math),
    "separate_arguments": plain(variable_commands.separate_arguments),
    "cmake_parse_arguments": variable_commands.parse_arguments,
    "list": list_command,
    "string": string_command,
    "file": plain(file_commands.file_command),
    "aux_source_directory": plain(file_commands.aux_source_directory),
    "get_filename_component": plain(file_commands.get_filename_component),
    "cmake_path": plain(file_commands.cmake_path),
    "project": plain(project_commands.project),
    "cmake_minimum_required": plain(cuda_language.set_policy),
    "cmake_policy": plain(cuda_language.set_policy),
    "enable_language": plain(cuda_language.enable_language),
    "cuda_select_nvcc_arch_flags": plain(cuda_language.select_nvcc_arch_flags),
    "rapids_cuda_init_architectures": rapids.init_architectures,
    "fetchcontent_declare": project_commands.declare_content,
    "fetchcontent_makeavailable": lambda run, _, __: run.ignored.note_out_of_sight(),
    "include": plain(project_commands.include),
    "add_subdirectory": plain(project_commands.add_subdirectory),
    "message": project_commands.message,
    "find_package": plain(project_commands.find_package),
    **dict.fromkeys(("find_file", "find_library", "find_path", "find_program"), plain(project_commands.find_something)),
    **dict.fromkeys(("execute_process", "try_compile", "try_run"), project_commands.run_something),
    **dict.fromkeys(_ADDING_A_TARGET.split(), target_commands.add_target),
    **dict.fromkeys(("add_custom_command", "add_custom_target"), target_commands.add_custom_command),
    "target_sources": adds_to_target("SOURCES"),
    "target_compile_options": adds_to_target("COMPILE_OPTIONS"),
    "target_compile_definitions": adds_to_target("COMPILE_DEFINITIONS"),
    "target_include_directories": adds_to_target("INCLUDE_DIRECTORIES"),
    "target_link_libraries": adds_to_target("LINK_LIBRARIES"),
    "add_compile_options": adds_to_directory("COMPILE_OPTIONS"),
    "add_compile_definitions": adds_to_directory("COMPILE_DEFINITIONS"),
    "add_definitions": adds_to_directory("COMPILE_FLAGS"),
    "remove_definitions": target_commands.remove_definitions,
    **dict.fromkeys(("include_directories", "cuda_include_directories"), adds_to_directory("INCLUDE_DIRECTORIES")),
    "set_target_properties": sets_properties("TARGET"),
    "set_source_files_properties": sets_properties("SOURCE"),
    "set_property": target_commands.set_property,
    "get_property": plain(target_commands.get_property),
    "get_target_property": plain(target_commands.get_target_property),
    "get_source_file_property": plain(target_commands.get_source_file_property),
}
