"""Programs that stand in for gcloud, bq and Terraform. Each notes its arguments in the file `calls`."""

import json

OUTPUTS = {
    "build": {"image": "repo/pipeline", "account": "builder", "source_dir": "gs://w/build", "region": "r1"},
    "settings": {"DROPLOAD_PROJECT": "p", "DROPLOAD_NAME": "dropload"},
    "landing_bucket": "gs://landing",
    "dataset": "p.dropload",
}

STAND_IN = """#!/bin/sh
echo "${0##*/} $*" >>calls
case "$*" in
  *"output -json"*) if [ -e applied ]; then echo '%s'; else echo '{}'; fi ;;
  *"state list"*) if [ -e applied ]; then printf '%%s\\n' google_storage_bucket.work \\
    'google_bigquery_table.this["retired"]' 'google_project_iam_member.shared["storage agent"]'; fi ;;
  *"tags list"*) if [ -e built ]; then read -r line <built; echo "${line##*_TAG=}"; fi ;;
  *" apply "*) : >applied ;;
  "beta builds submit"*)
    if [ -e denials ] && [ ! -e denied ]; then : >denied; echo "ERROR: PERMISSION_DENIED"; exit 1; fi
    [ ! -e broken-build ] && echo "$*" >built ;;
esac
"""


def install_stand_ins(folder):
    folder.mkdir()
    for program in (folder / name for name in ("gcloud", "bq", "terraform")):
        program.write_text(STAND_IN % json.dumps({name: {"value": value} for name, value in OUTPUTS.items()}))
        program.chmod(0o755)
