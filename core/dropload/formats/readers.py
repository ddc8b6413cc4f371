"""Each format's reader."""

from dropload.feeds import Feed, names
from dropload.formats.avro.reader import cut_avro
from dropload.formats.csv.reader import cut_csv
from dropload.formats.excel.reader import cut_workbook
from dropload.formats.fixed import cut_fixed
from dropload.formats.json.documents import cut_json
from dropload.formats.json.lines import cut_json_lines
from dropload.formats.layout import Cutter
from dropload.formats.parquet.reader import cut_parquet

_CUTTERS: dict[str, Cutter] = {
    "csv": cut_csv,
    "jsonl": cut_json_lines,
    "json": cut_json,
    "parquet": cut_parquet,
    "avro": cut_avro,
    "excel": cut_workbook,
    "fixed": cut_fixed,
}


def cutter_for(name: str, feed: Feed) -> Cutter:
    format = feed.format or names.format_of(name)
    return _CUTTERS["json" if format == "jsonl" and feed.records else format]
