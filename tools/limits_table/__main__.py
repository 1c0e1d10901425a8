"""Regenerate the tables of GPU limits and of type sizes from NVIDIA's headers and ptxas, or verify them. Needs g++."""

import sys

from tools.data_files import one_entry_a_line, parser_for, publish
from tools.limits_table.assembler import assembler_limits
from tools.limits_table.gpus import gpu_limits
from tools.limits_table.layouts import layouts


def main() -> int:
    check = parser_for("limits_table", __doc__).parse_args().check
    texts = {
        "limits.json": one_entry_a_line({"gpus": gpu_limits(), **assembler_limits()}),
        "layouts.json": one_entry_a_line(layouts()),
    }
    return publish(texts, check=check)


if __name__ == "__main__":
    sys.exit(main())
