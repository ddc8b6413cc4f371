description: Filled by `make smoke`, to prove each type and a replace.
match: dropload-smoke/types.smoke
write: replace_file
comment: "#"
max_rejected: 1
columns:
  - {name: a_string, type: string, required: true}
  - {name: an_int, type: int64}
  - {name: a_float, type: float64}
  - {name: a_numeric, type: numeric}
  - {name: a_bool, type: bool}
  - {name: a_date, type: date}
  - {name: a_time, type: time}
  - {name: a_datetime, type: datetime}
  - {name: a_timestamp, type: timestamp}
