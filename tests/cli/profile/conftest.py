from pathlib import Path

import pytest
from recordings import Script, build_image


@pytest.fixture(scope="session")
def recording_writer(compile_c):
    return compile_c(Path(__file__).with_name("write_recording.c"), "write_recording")


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    return build_image(tmp_path_factory.mktemp("image"), flags=["-fPIE", "-pie"])


@pytest.fixture
def script_for(recording_writer, tmp_path):
    return lambda image, name="tare.rec": Script(recording_writer, tmp_path / name, image)


@pytest.fixture
def script(script_for, image):
    return script_for(image)
