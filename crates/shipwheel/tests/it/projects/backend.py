"""A build backend that needs no network, and a maker of wheels for the tests' own index."""

import os
import sys
import tomllib
import zipfile


def wheel(folder, name, version, files, requires=()):
    info = f"{name}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    files[f"{info}/METADATA"] = "\n".join(lines + [f"Requires-Dist: {line}" for line in requires]) + "\n"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    file_name = f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, file_name), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return file_name


def build_editable(folder, config_settings=None, metadata_directory=None):
    with open("pyproject.toml", "rb") as file:
        project = tomllib.load(file)["project"]
    with open("lib/shop/_version.py", "w") as file:
        file.write("VERSION = '1'\n")
    files = {
        "shop.pth": os.path.abspath("lib") + "\n",
        "shop-1.dist-info/entry_points.txt": "[console_scripts]\nshop = shop:main\n",
    }
    return wheel(folder, "shop", "1", files, project["dependencies"])


if __name__ == "__main__":
    for name, version in [("dep", "1"), ("dep", "2"), ("stray", "1"), ("shop", "9")]:
        wheel(sys.argv[1], name, version, {f"{name}.py": f"VERSION = {version}\ndef price(): return 2\n"})
    wheel(sys.argv[1], "plugin", "1", {"plugin.py": ""}, ["shop>=9"])
