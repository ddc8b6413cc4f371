name: Checks

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0 # Tests run the releases that wrote earlier format versions.
      # The emulators need 3.13. The last version is the default one.
      - uses: actions/setup-python@v6
        with:
          python-version: |
            3.13
            3.11
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: 1.15.5
          terraform_wrapper: false
      - run: make test lint test-slow test-mishaps test-browser test-cloud test-infra
