name: kind

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  kind:
    # Its image has Docker, kind and kubectl.
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 26
          cache: npm
      - run: npm run setup
      - run: sudo env "PATH=$PATH" npm run test:kind
