# The one PyInstaller recipe for all platforms. Run it through `make installer`.
import re
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from halocline import __version__

ROOT = Path(SPECPATH).parent
STAGE = ROOT / "build" / "stage"  # build.py puts the icons and the licence notices here

# Tabs, commands and methods are imported by name, which the analysis cannot see.
OURS = collect_submodules("halocline") + collect_submodules("halocline_app")
# These libraries load their codecs by name too. Of imagecodecs, TIFF needs only a few.
CODECS = [
    "ftfy.bad_codecs.sloppy", "ftfy.bad_codecs.utf8_variants",
    *(f"imagecodecs._{name}" for name in "shared shared_cython imcd deflate zlib jpeg8 zstd".split()),
]
UNUSED_MODULES = [
    "IPython", "PIL", "PySide6.QtNetwork", "PySide6.QtQml", "PySide6.QtQuick", "dask",
    "distributed", "hypothesis", "matplotlib", "mypy", "pandas", "pyqtgraph.examples",
    "pyqtgraph.opengl", "pytest", "setuptools", "tkinter", "readline", "xarray",
    "_hashlib", "_ssl",  # the product never goes on line, and Python has its own hashes
    "scipy.io._fast_matrix_market._fmm_core",
    # Torch's compilers and cluster tools, and what only they need. Our optimiser is our own.
    "fsspec", "jinja2", "mpmath", "networkx", "sympy", "torch._dynamo", "torch._inductor",
    "torch._numpy", "torch._vendor.quack", "torch.distributed.checkpoint",
    "torch.distributed.elastic", "torch.distributed.fsdp", "torch.distributed.pipelining",
    "torch.distributed.tensor", "torch.onnx",
    "torch.utils.hipify", "torch.utils.tensorboard", "triton",
]
# Parts of paths in the bundle that nothing loads.
UNUSED_FILES = (
    "cv2/data/", "Qt/translations/", "PySide6/translations/", "torch/include/", "torch/share/",
    "torch/test/", "torch/bin/protoc", "torch/bin/test_", "torch/bin/FileStoreTest",
    "torch/bin/HashStoreTest", "torch/bin/ProcessGroup", "torch/bin/TCPStoreTest",
    "libtorchbind_test", "libjitbackend_test", "libbackend_with_compiler", "libaoti_custom_ops",
    "plugins/egldeviceintegrations/", "plugins/generic/", "platformthemes/libqgtk3",
    "platforms/libqeglfs", "platforms/libqlinuxfb", "platforms/libqvnc", "platforms/libqminimalegl",
    "platforms/libqvkkhrdisplay", "imageformats/libqpdf", "imageformats/libqtiff", "imageformats/libqwebp",
    "libqtvirtualkeyboard",
    "libQt6EglFS", "libQt6EglFs", "libQt6Network", "torch/_inductor/", "tbbpool", "omppool",
    "opencv_videoio_ffmpeg", "opengl32sw",
)

analysis = Analysis(
    [str(ROOT / "packaging" / "entry.py")],
    hiddenimports=OURS + CODECS,
    excludes=UNUSED_MODULES,
    datas=[
        *collect_data_files("halocline_resources"),
        *collect_data_files("hdf5plugin", includes=["plugins/*"]),
        (str(ROOT / "docs"), "halocline_resources/manual"),
        (str(STAGE / "THIRD-PARTY-NOTICES.txt"), "."),
    ],
    # Numba keeps its compiled loops only for functions that have a source file.
    module_collection_mode={"halocline": "pyz+py"},
)


def wanted(entry):
    name, source, kind = entry
    if name.startswith("torch") and name.endswith(".py"):  # only these read their own source
        return name.endswith(("config.py", "functional.py", "rnn.py"))
    paths = [Path(name).as_posix(), Path(source).as_posix() if kind == "SYMLINK" else ""]
    return not any(part in path for part in UNUSED_FILES for path in paths)


if sys.platform == "linux":
    # Libraries that must match the user's display, fonts and drivers come from the system.
    analysis.exclude_system_libraries(
        ["libbz2*", "libffi*", "liblzma*"]
    )

# Hooks ask for all of these: syntax colouring, and torch's tests, of which it imports two modules.
UNUSED_PARTS = re.compile(
    r"pygments\.lexers\.(?!_mapping)|torch\.testing\._internal\.(?!common_dtype|logging_tensor)"
)
archive = PYZ([module for module in analysis.pure if not UNUSED_PARTS.match(module[0])])
icon = {"win32": STAGE / "halocline.ico", "darwin": STAGE / "halocline.icns"}.get(sys.platform)


def program(name, console):
    return EXE(
        archive, analysis.scripts, exclude_binaries=True, name=name, console=console, upx=False,
        icon=icon and str(icon),
    )


programs = [program("halocline", console=sys.platform != "darwin")]
if sys.platform == "win32":  # the menu entry must not bring up a console
    programs.append(program("halocline-window", console=False))

folder = COLLECT(
    *programs,
    list(filter(wanted, analysis.binaries)),
    list(filter(wanted, analysis.datas)),
    name="halocline",
    upx=False,
)
if sys.platform == "darwin":
    BUNDLE(
        folder, name="Halocline.app", icon=str(icon), version=__version__,
        bundle_identifier="org.halocline.Halocline", info_plist={"NSHighResolutionCapable": True},
    )
