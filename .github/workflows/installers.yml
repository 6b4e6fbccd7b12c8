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
        os: [ubuntu-22.04, windows-2022, macos-26]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install Linux packages
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          xargs sudo apt-get install --yes < .ci/packages.txt
      - name: Install NSIS
        if: runner.os == 'Windows'
        run: |
          choco install make nsis --yes
          echo 'C:\Program Files (x86)\NSIS' >> "$GITHUB_PATH"
      - name: Build
        run: make installer PYTHON=python
      - name: Run the frozen program
        run: build/venv/${{ runner.os == 'Windows' && 'Scripts' || 'bin' }}/python packaging/check_installed.py dist/halocline/halocline
        env:
          QT_QPA_PLATFORM: offscreen
      - uses: actions/upload-artifact@v4
        with:
          name: halocline-${{ matrix.os }}
          path: |
            dist/*.deb
            dist/*.tar.xz
            dist/*.dmg
            dist/*-setup.exe
