"""A table of docs/results.md, from the output of `labrobfail exam sim --json`.

python benchmarks/exam_table.py RESULT.json
"""

import json
import sys
from pathlib import Path

from tables import interval, paragraph, table

if __name__ == "__main__":
    result = json.loads(Path(sys.argv[1]).read_text())
    rows = (
        [
            f"`{task}`",
            f"{100 * result['chance'][task]:.0f}",
            interval(figure, digits=0),
            interval(own, digits=0) if (own := result["reflex"]["figures"].get(task)) else "",
        ]
        for task, figure in result["figures"].items()
    )
    table(["Task", "Chance", "The model", "`reflex`"], rows)
    paragraph("Of its {questions} answers, {unparsed} could not be parsed.".format(**result))
