"""Build dist/halocline/, and from it this platform's installers. `--bundle-only` stops early."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import icu_tables
from notices import notices
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer
from stand_ins import replace_unused

from halocline import __version__
from halocline_app.cli.system_libraries import ALWAYS, ON_X11
from halocline_resources import ROOT as RESOURCES

HERE = Path(__file__).resolve().parent
DIST, STAGE = HERE.parent / "dist", HERE.parent / "build" / "stage"
BUNDLE = DIST / "halocline"
ICON = RESOURCES / "icons" / "halocline.svg"
_MOST_LINUX_BYTES = 900e6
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
_MORE_DEBIAN_PACKAGES = (
    "libfreetype6", "libportaudio2", "libstdc++6", "libuuid1", "libx11-xcb1", "libxcb-image0",
    "libxcb-randr0", "libxcb-render-util0", "libxcb-sync1", "libxcb-xfixes0", "libzstd1", "zlib1g",
)  # fmt: skip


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
        replace_unused(BUNDLE / "_internal")
        icu_tables.cut_down(*BUNDLE.glob("_internal/PySide6/Qt/lib/libicudata.so.*"))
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
    if size_bytes(BUNDLE) > _MOST_LINUX_BYTES:
        sys.exit(f"The bundle has grown past {_MOST_LINUX_BYTES / 1e6:.0f} MB.")
    archive = DIST / f"halocline-{__version__}-linux-{platform.machine()}.tar.gz"
    run(
        "tar",
        "--create",
        "--use-compress-program=gzip -3",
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
    packages = sorted([*ALWAYS.values(), *ON_X11.values(), *_MORE_DEBIAN_PACKAGES])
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


if __name__ == "__main__":
    build_bundle()
    if "--bundle-only" not in sys.argv:
        {"linux": build_for_linux, "win32": build_for_windows, "darwin": build_for_macos}[
            sys.platform
        ]()
