"""Build dist/halocline/, and from it this platform's installers. `--bundle-only` stops early."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from debian_depends import needed_packages
from notices import notices
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from halocline import __version__
from halocline_resources import ROOT as RESOURCES

HERE = Path(__file__).resolve().parent
DIST, STAGE = HERE.parent / "dist", HERE.parent / "build" / "stage"
BUNDLE = DIST / "halocline"
ICON = RESOURCES / "icons" / "halocline.svg"
_MOST_DOWNLOAD_BYTES = 400e6
# These ship with large symbol tables. Others are left alone: stripping breaks a library whose
# search path was patched into it.
_STRIPPED = (
    "av/**/*.so",
    "h5py/*.so",
    "numba/**/*.so",
    "scipy/**/*.so",
    "hdf5plugin/plugins/*.so",
    "torch/lib/*.so",
    "llvmlite/binding/*.so",
    "libpython*",
    "python3*/lib-dynload/*.so",
    "pymseed/**/*.so",
)


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def build_bundle() -> None:
    shutil.rmtree(STAGE, ignore_errors=True)
    STAGE.mkdir(parents=True)
    (STAGE / "THIRD-PARTY-NOTICES.txt").write_text(notices(), encoding="utf-8")
    if suffix := {"win32": "ico", "darwin": "icns"}.get(sys.platform):
        draw_icon(STAGE / f"halocline.{suffix}")
    places = ("--distpath", DIST, "--workpath", STAGE.parent / "pyinstaller")
    run(
        sys.executable,
        "-m",
        "PyInstaller",
        "--noconfirm",
        "--log-level=WARN",
        *places,
        HERE / "halocline.spec",
    )
    if sys.platform == "linux":
        libraries = [path for pattern in _STRIPPED for path in BUNDLE.glob(f"_internal/{pattern}")]
        run("strip", "--strip-unneeded", *(path for path in libraries if not path.is_symlink()))
    print(f"{BUNDLE}: {size_bytes(BUNDLE) / 1e6:.0f} MB")


def draw_icon(path: Path) -> None:
    image = QImage(256, 256, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(ICON)).render(painter)
    if not image.save(str(path)):
        sys.exit(f"Qt could not write {path}.")


def size_bytes(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())


def build_for_linux() -> None:
    archive = DIST / f"halocline-{__version__}-linux-{platform.machine()}.tar.xz"
    run(
        "tar",
        "--create",
        "--use-compress-program=xz -T0 -2",
        "--owner=0",
        "--group=0",
        "--file",
        archive,
        "-C",
        DIST,
        BUNDLE.name,
    )
    tree = STAGE / "deb"
    shutil.copytree(BUNDLE, tree / "opt/halocline", symlinks=True, copy_function=os.link)
    for source, target in (
        (HERE / "linux/halocline.desktop", "usr/share/applications/halocline.desktop"),
        (HERE / "linux/halocline.xml", "usr/share/mime/packages/halocline.xml"),
        (ICON, "usr/share/icons/hicolor/scalable/apps/halocline.svg"),
        (STAGE / "THIRD-PARTY-NOTICES.txt", "usr/share/doc/halocline/copyright"),
    ):
        (tree / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, tree / target)
    (tree / "usr/bin").mkdir()
    (tree / "usr/bin/halocline").symlink_to("/opt/halocline/halocline")
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    packages = [name for name in needed_packages(BUNDLE) if name != "libc6"]
    control = (
        (HERE / "linux/control")
        .read_text(encoding="utf-8")
        .format(
            version=__version__,
            architecture=architecture,
            size_kib=size_bytes(tree) // 1024,
            depends=", ".join([f"libc6 (>= {platform.libc_ver()[1]})", *packages]),
        )
    )
    (tree / "DEBIAN").mkdir()
    (tree / "DEBIAN/control").write_text(control, encoding="utf-8")
    package = DIST / f"halocline_{__version__}_{architecture}.deb"
    run("dpkg-deb", "--root-owner-group", "-Zzstd", "-z9", "--build", tree, package)


def build_for_windows() -> None:
    output = DIST / f"halocline-{__version__}-setup.exe"
    values = {
        "VERSION": __version__,
        "BUNDLE": BUNDLE,
        "OUTPUT": output,
        "ICON": STAGE / "halocline.ico",
    }
    run(
        "makensis",
        *(f"-D{name}={value}" for name, value in values.items()),
        HERE / "windows/halocline.nsi",
    )


def build_for_macos() -> None:
    volume = STAGE / "dmg"
    shutil.copytree(DIST / "Halocline.app", volume / "Halocline.app", symlinks=True)
    (volume / "Applications").symlink_to("/Applications")
    image = DIST / f"halocline-{__version__}-macos-{platform.machine()}.dmg"
    run(
        "hdiutil",
        "create",
        "-ov",
        "-format",
        "UDZO",
        "-volname",
        "Halocline",
        "-srcfolder",
        volume,
        image,
    )


def check_downloads() -> None:
    for path in sorted(DIST.glob(f"halocline[-_]{__version__}[-_]*")):
        print(f"{path}: {path.stat().st_size / 1e6:.0f} MB")
        if path.stat().st_size > _MOST_DOWNLOAD_BYTES:
            sys.exit(f"{path.name} has grown past {_MOST_DOWNLOAD_BYTES / 1e6:.0f} MB.")


if __name__ == "__main__":
    build_bundle()
    if "--bundle-only" not in sys.argv:
        builders = {"linux": build_for_linux, "win32": build_for_windows, "darwin": build_for_macos}
        builders[sys.platform]()
        check_downloads()
