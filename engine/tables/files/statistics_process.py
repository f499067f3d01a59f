"""Read an SPSS or Stata file with ReadStat, as a script: see `isolation`.

Standard input is a pickle of (bytes, "spss" or "stata", column names or None). With None, the answer is the
names, the number of rows and the value labels. Otherwise it is blocks of rows, each a list of columns.
"""

import io
import pickle
import sys
from itertools import count

import pyreadstat

_CELLS_A_BLOCK = 2_000_000  # large, as a compressed file is unpacked from its start for each block


def main() -> None:
    data, kind, wanted = pickle.load(sys.stdin.buffer)
    read = pyreadstat.read_sav if kind == "spss" else pyreadstat.read_dta
    if wanted is None:
        _, about = read(io.BytesIO(data), metadataonly=True, output_format="dict")
        pickle.dump((about.column_names, about.number_rows, about.variable_value_labels), sys.stdout.buffer)
        return
    step = max(_CELLS_A_BLOCK // len(wanted), 1)
    for start in count(0, step):
        block, _ = read(io.BytesIO(data), usecols=wanted, row_offset=start, row_limit=step, output_format="dict")
        columns = [list(block[name]) for name in wanted]
        if columns[0]:
            pickle.dump(columns, sys.stdout.buffer)
        if len(columns[0]) < step:
            return


if __name__ == "__main__":
    main()
