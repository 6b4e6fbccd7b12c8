import h5py
import pytest

from halocline.optics import LinkScene, simulate


@pytest.fixture(scope="session")
def tank():
    """A simulated recording of "Hi", and its frames."""
    made = simulate(LinkScene(message="Hi", width_px=128))
    return made, made.frames[:]


@pytest.fixture
def save(tmp_path, tank):
    """Write frames in our layout with the tank's geometry, and no word of their being simulated."""

    def write(frames, name="tank.h5"):
        with h5py.File(path := tmp_path / name, "w") as file:
            shape = frames.shape[1:]
            file.create_dataset("frames", data=frames, maxshape=(None, *shape), chunks=(1, *shape))
            file.attrs.update(tank[0].setup.values())
        return path

    return write
