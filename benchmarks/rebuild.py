"""Times a rebuild of 1,000 small files beside their first load."""

import json

from benchmarks.files import small_files
from benchmarks.measure import DROPLOAD, OUT, WORK, fresh_output, once, verdict

FILES = 1_000
COLUMNS = [{"name": "id", "type": "int64"}, {"name": "note", "type": "string"}]

folder, feeds = small_files(FILES), WORK / "rebuilt"
feeds.mkdir(exist_ok=True)
place = ["--feeds", feeds, "--home", OUT]
for keys in {"write": "append"}, {"write": "upsert", "key": "id"}:
    (feeds / "small.yaml").write_text(json.dumps({"match": "**", "columns": COLUMNS, **keys}))
    fresh_output()
    loading = once([DROPLOAD, "run", *sorted(folder.iterdir()), "--feed", "small", *place])
    rebuilding = once([DROPLOAD, "rebuild", "small", "--yes", *place])
    print(f"{keys['write']:<8}loading {loading}\n{'':<8}rebuild {rebuilding}", flush=True)
    ratio = rebuilding.seconds / loading.seconds
    verdict(f"{keys['write']}: a rebuild's time, by that of loading", ratio, "at most 2", ratio <= 2)
