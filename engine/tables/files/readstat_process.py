"""Read an SPSS, Stata or SAS file with ReadStat, as a script: see `isolation`.

The argument is the file, whose ending names its format. Standard input is a pickle of the column names, or None.
With None, the answer is a dict that describes the file. Otherwise it is blocks of rows, each a list of columns.
Dates and times stay the numbers that the file stores.
"""

import pickle
import sys
from itertools import count

import pyreadstat

_CELLS_A_BLOCK = 2_000_000  # large, as a compressed file is unpacked from its start for each block
_READERS = {"spss": "read_sav", "stata": "read_dta", "xpt": "read_xport", "sas7bdat": "read_sas7bdat"}


def main() -> None:
    path, wanted = sys.argv[1], pickle.load(sys.stdin.buffer)
    read = getattr(pyreadstat, _READERS[path.rpartition(".")[2]])
    options = {"output_format": "dict", "disable_datetime_conversion": True}
    if wanted is None:
        _, about = read(path, metadataonly=True, **options)
        described = {
            "names": about.column_names,
            "rows": about.number_rows or 0,
            "value_labels": about.variable_value_labels,
            "formats": about.original_variable_types,
        }
        pickle.dump(described, sys.stdout.buffer)
        return
    step = max(_CELLS_A_BLOCK // len(wanted), 1)
    for start in count(0, step):
        block, _ = read(path, usecols=wanted, row_offset=start, row_limit=step, **options)
        columns = [list(block[name]) for name in wanted]
        if columns[0]:
            pickle.dump(columns, sys.stdout.buffer)
        if len(columns[0]) < step:
            return


if __name__ == "__main__":
    main()
