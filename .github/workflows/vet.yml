# Tries the action on the honest example. In another repository, name this one in place of "./".
name: vet
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write

jobs:
  vet:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: cordon
        uses: ./
        with:
          target: examples/honest/weather.mjs
          fail-on: high
      - if: ${{ !cancelled() && steps.cordon.outputs.run-dir != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: cordon-report
          path: ${{ steps.cordon.outputs.run-dir }}/report.html
