name: Installers

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, windows-2022, macos-14]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install Linux packages and the CPU build of torch
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          xargs sudo apt-get install --yes < .ci/packages.txt
          pip install --constraint packaging/constraints.txt --no-deps --index-url https://download.pytorch.org/whl/cpu torch
      - name: Install NSIS
        if: runner.os == 'Windows'
        run: |
          choco install nsis --yes
          echo 'C:\Program Files (x86)\NSIS' >> "$GITHUB_PATH"
      - name: Build
        run: |
          pip install --constraint packaging/constraints.txt --editable . pyinstaller
          python packaging/build.py
      - name: Run the frozen program
        run: python packaging/check_installed.py dist/halocline/halocline
        env:
          QT_QPA_PLATFORM: offscreen
      - uses: actions/upload-artifact@v4
        with:
          name: halocline-${{ matrix.os }}
          path: |
            dist/*.deb
            dist/*.tar.gz
            dist/*.dmg
            dist/*-setup.exe
