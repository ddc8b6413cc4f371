"""Times 1,000 small files in one `dropload run` beside one such file. Each has a bad row."""

import json
from statistics import median

from benchmarks.files import small_files
from benchmarks.measure import WORK, measure_run, typical, verdict

FILES, ROUNDS = 1_000, 5
COLUMNS = [{"name": "id", "type": "int64", "required": True}, {"name": "note", "type": "string"}]

folder, feeds = small_files(FILES), WORK / "burst-feeds"
feeds.mkdir(exist_ok=True)
(feeds / "small.yaml").write_text(json.dumps({"match": "**", "write": "append", "columns": COLUMNS}))
rounds = [
    [
        measure_run(path, rows, feeds, "small", runs=1)
        for path, rows in ((folder / "0.csv", 100), (folder, 100 * FILES))
    ]
    for _ in range(ROUNDS)
]
for label, costs in zip(("One file", f"{FILES:,} files"), zip(*rounds, strict=True), strict=True):
    print(f"{label:<14}{typical(costs)}")
ratio = median(many.seconds / one.seconds for one, many in rounds)
verdict(f"{FILES:,} files in one run, against one", ratio, "at most 5", ratio <= 5)
