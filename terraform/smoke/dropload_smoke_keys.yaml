description: Filled by `make smoke`, to prove an upsert.
match: dropload-smoke/keys.smoke
write: upsert
key: id
columns:
  - {name: id, type: int64}
  - {name: note, type: string}
