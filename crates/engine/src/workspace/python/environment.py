"""Fills a new virtual environment by the plan whose file is the only argument.

It runs in that environment and in the project's folder, on Python 3.8 or later, with the standard library alone.
"""

import glob
import importlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata, util
from pathlib import Path
from urllib.parse import quote, unquote

PLAN = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
SITE = Path(sysconfig.get_path("purelib"))
BIN = Path(sys.executable).parent
CHECKOUT = PLAN["checkout"]
WORKTREE = PLAN["worktree"]
USERS = PLAN["users_environment"]
SEES_SYSTEM = "include-system-site-packages = true" in (BIN.parent / "pyvenv.cfg").read_text()
# A package of more bytes than this is linked, and not copied.
MOST_COPIED = 50_000_000
PIP_PATH = "_pip.pth"
UNREACHABLE = "No matching distribution|Failed to fetch|Request failed|Failed to download|No solution found"


def normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def name_in(line):
    return normal(re.match(r"[\w.-]*", line).group())


def extras_in(line):
    found = re.match(r"[^\[;@]*\[(.*?)\]", line)
    return {normal(extra.strip()) for extra in found.group(1).split(",")} if found else set()


def installed(folders):
    importlib.invalidate_caches()
    found = metadata.distributions(path=[str(folder) for folder in folders])
    return {normal(dist.metadata["Name"]): dist for dist in reversed(list(found)) if dist.metadata["Name"]}


def requirements_of(dist, extras):
    """Markers about anything but extras stay, for the installer to judge."""
    for line in dist.requires or []:
        requirement, _, marker = line.partition(";")
        test = r"""extra\s*==\s*['"]([^'"]+)['"]"""
        wanted = {normal(extra) for extra in re.findall(test, marker)}
        if not wanted:
            yield line
        elif wanted & extras:
            yield requirement + " ;" + re.sub(test, 'python_version > "0"', marker)


def closure(lines, available):
    """The names that these lines lead to. Versions are the installer's to judge."""
    seen = set()
    left = list(lines)
    while left:
        line = left.pop()
        key = (name_in(line), frozenset(extras_in(line)))
        if key not in seen and key[0] in available:
            seen.add(key)
            left.extend(requirements_of(available[key[0]], key[1]))
    return {name for name, _ in seen}


def source_of(dist):
    """The folder from which it was installed, if it was."""
    url = json.loads(dist.read_text("direct_url.json") or "{}").get("url", "")
    return os.path.realpath(unquote(url[len("file://") :])) if url.startswith("file://") else None


def is_editable(dist):
    return json.loads(dist.read_text("direct_url.json") or "{}").get("dir_info", {}).get("editable", False)


def is_from_the_checkout(dist):
    return ((source_of(dist) or "") + "/").startswith(CHECKOUT + "/") and os.path.splitext(source_of(dist))[1] != ".whl"


def is_used_by_the_base(dist):
    modules = {normal(file.parts[0].split(".")[0]) for file in dist.files or []}
    programs = {file.name for file in dist.files or [] if file.parts[0] == ".."}
    is_plugin = any(entry.group == "pytest11" for entry in dist.entry_points)
    is_used = is_plugin or is_from_the_checkout(dist)
    return is_used or modules & set(PLAN["base"]["uses"]) or programs & set(PLAN["base"]["programs"])


def write_program(path, code):
    # A line that starts with `#!` cannot hold a space or a long path.
    start = "#!/bin/sh\n'''exec' " + shlex.quote(sys.executable) + ' "$0" "$@"\n' + "' '''\n"
    path.write_bytes(os.fsencode(start) + code)
    path.chmod(0o755)


def redirected(content):
    """Where it leads to the checkout, the result leads to the worktree."""
    for spelling in (os.fsencode, lambda path: quote(path).encode(), lambda path: ascii(path)[1:-1].encode()):
        pattern = re.escape(spelling(CHECKOUT)) + rb"""(?=[/'"\s]|$)"""
        content = re.sub(pattern, lambda _, spelling=spelling: spelling(WORKTREE), content)
    return content


def take_loose_paths(sites, users):
    """A `.pth` file that no package owns was written by hand, or by `setup.py develop`."""
    owned = {file.name for dist in users.values() for file in dist.files or [] if file.suffix == ".pth"}
    for file in (file for site in sites for file in Path(site).glob("*.pth") if file.name not in owned):
        lines = file.read_bytes().splitlines()
        paths = [line for line in lines if line.startswith(b"/") and not line.endswith(b".whl")]
        (SITE / ("_users_" + file.name)).write_bytes(b"\n".join(redirected(os.path.realpath(path)) for path in paths))


def take(dist):
    """Copies a package of the user's."""
    files = dist.files or []
    is_large = sum(file.size or 0 for file in files) > MOST_COPIED
    is_local = is_editable(dist)
    launchers = {entry.name for entry in dist.entry_points}
    for file in files:
        source = os.path.normpath(dist.locate_file(file))
        target = Path(os.path.normpath(SITE / file))
        is_launcher = target.parent == BIN and target.name in launchers
        if file.suffix == ".pyc" or is_launcher or BIN.parent not in target.parents or not os.path.isfile(source):
            continue
        if os.path.lexists(target):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        start = target.parent == BIN and start_of_script(source)
        if start:
            write_program(target, Path(source).read_bytes()[start.end() :])
        elif is_local:
            target.write_bytes(redirected(Path(source).read_bytes()))
        else:
            place = os.symlink if is_large else shutil.copy2
            place(source, target)
            if file.suffix == ".py" and os.path.isfile(util.cache_from_source(source)):
                compiled = Path(util.cache_from_source(str(target)))
                compiled.parent.mkdir(exist_ok=True)
                place(util.cache_from_source(source), compiled)


def start_of_script(program):
    """The lines that name the interpreter of a script in Python."""
    with open(program, "rb") as file:
        return re.match(rb"#![^\n]*python.*\n|#!/bin/sh\n'''exec' .*\n' '''\n", file.read(2048))


def borrow_all(sites, users):
    """A project that declares nothing has only the user's environment to go by."""
    for number, site in enumerate(sites):
        add_path(f"_borrowed_{number}.pth", site)

    def needs_its_place(dist):
        # Python reads no `.pth` file in a borrowed folder, and looks for no program beside it.
        launchers = {entry.name for entry in dist.entry_points}
        files = dist.files or []
        has_program = any(file.parts[0] == ".." and file.name not in launchers for file in files)
        return any(file.suffix == ".pth" for file in files) or has_program and is_used_by_the_base(dist)

    for dist in filter(needs_its_place, users.values()):
        take(dist)


def remove(dist):
    for file in dist.files or []:
        path = Path(os.path.normpath(dist.locate_file(file)))
        if BIN.parent in path.parents and os.path.lexists(path):
            path.unlink()
    for folder, _, _ in os.walk(SITE, topdown=False):
        if folder != str(SITE) and not os.listdir(folder):
            os.rmdir(folder)


def run(command, check=True):
    """Gives the output of a failure, or with `check` ends with it."""
    env = dict(os.environ, VIRTUAL_ENV=str(BIN.parent), UV_COMPILE_BYTECODE="1")
    done = subprocess.run(command, check=False, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = done.stdout.decode(errors="replace")
    if done.returncode and check:
        sys.exit(output)
    return output if done.returncode else None


def pip_wheel():
    bundled = Path(os.__file__).parent / "ensurepip/_bundled"
    places = [bundled, sysconfig.get_config_var("WHEEL_PKG_DIR") or "/usr/share/python-wheels"]
    return next((str(wheel) for place in places for wheel in Path(place).glob("pip-*.whl")), None)


def add_path(name, path):
    (SITE / name).write_bytes(os.fsencode(path) + b"\n")
    sys.path.append(path)


def provide_pip(users):
    """Agents and configured commands expect a pip that installs here. Says whether there is one."""
    if not util.find_spec("pip"):
        if pip_wheel():
            add_path(PIP_PATH, pip_wheel())
        elif "pip" in users:
            take(users["pip"])
    importlib.invalidate_caches()
    return bool(util.find_spec("pip"))


def is_satisfied(lines):
    """Starting an installer takes longer than all the rest. Whatever is in doubt is left to it all the same."""
    present = installed(sys.path)
    locked = dict(line.split("==") for line in PLAN["constraints"])
    left = list(lines)
    seen = set(left)
    try:
        from pip._vendor.packaging.requirements import Requirement

        while left:
            requirement = Requirement(left.pop())
            if requirement.marker and not requirement.marker.evaluate():
                continue
            name = normal(requirement.name)
            dist = present[name]
            fits = requirement.specifier.contains(dist.version, prereleases=True)
            if requirement.url or not fits or locked.get(name, dist.version) != dist.version:
                return False
            more = set(requirements_of(dist, {normal(extra) for extra in requirement.extras})) - seen
            seen |= more
            left += more
    except (ImportError, KeyError, ValueError):
        return False
    return True


def installer(has_pip):
    # uv does not count packages outside the environment, and would fetch them again.
    if PLAN["uv"] and not ((SEES_SYSTEM or any(SITE.glob("_borrowed_*"))) and has_pip):
        return [PLAN["uv"], "pip", "install", "--quiet", "--python", sys.executable]
    if not has_pip:
        sys.exit("this Python has no pip: install uv, or on Debian and Ubuntu run `sudo apt install python3-venv`")
    if (SITE / PIP_PATH).exists() and not (SITE / "pip").exists():
        # From its wheel, it would be compiled each time that it starts.
        shutil.unpack_archive(pip_wheel(), SITE, "zip")
    flags = ["--quiet", "--disable-pip-version-check", "--no-input", "--no-warn-script-location", "--retries=2"]
    return [sys.executable, "-I", "-m", "pip", "install"] + flags


def install(requirements, has_pip, check):
    if is_satisfied(requirements):
        return None
    arguments = []
    for flag, lines in {"-r": requirements, "-c": PLAN["constraints"]}.items():
        # The path of a file of constraints is relative to the list that names it.
        lines = [re.sub(r"^(-c|--constraint) +(?!/|\w+:)", r"\1 ../", line) for line in lines]
        file = BIN.parent / f"wanted{flag}.txt"
        file.write_text("\n".join(dict.fromkeys(lines)) + "\n", encoding="utf-8")
        arguments += [flag, str(file)] if lines else []
    return run(installer(has_pip) + arguments, check)


def put_first(package):
    """Has the project's own code found before any installed package of its name."""
    roots = [Path(package["folder"], name) for name in ("src", "lib")]
    roots = [root for root in roots if any(root.glob("**/*.py")) and not (root / "__init__.py").exists()]
    roots = [str(root) for root in roots + [package["folder"]]]
    name = "_worktree_{}.pth".format(PLAN["packages"].index(package))
    first = "[path.endswith('-packages') for path in sys.path].index(True)"
    (SITE / name).write_text(f"import sys; first = {first}; sys.path[first:first] = {roots!a}\n")


def write_generated():
    for name, text in PLAN["generated"].items():
        path = Path(WORKTREE, name)
        if path.parent.is_dir() and not os.path.lexists(path):
            path.write_text(text, encoding="utf-8")


def fails_on_the_base(package, has_pip):
    """Whether a build that has failed here does so without the patch too. If not, the environment is of no more use."""
    if not package["has_new_layout"]:
        return True
    with tempfile.TemporaryDirectory() as base:
        if run(["git", "worktree", "add", "--detach", base, str(PLAN["base_commit"])], check=False) is not None:
            return False
        return run(installer(has_pip) + ["--no-deps", "-e", base + package["folder"][len(WORKTREE) :]], check=False)


def install_package(package, users, has_pip):
    """Installs the worktree's code as editable, and gives its metadata if it has any."""
    folder = package["folder"]
    for name, dist in installed([SITE]).items():
        if source_of(dist) == folder:
            return dist
        if name == package["name"]:
            remove(dist)
    original = CHECKOUT + folder[len(WORKTREE) :]
    theirs = next((dist for dist in users.values() if source_of(dist) == original), None)
    may_take = theirs and is_editable(theirs) and package["is_as_installed"]
    if package["is_installable"] and (package["has_new_layout"] or not may_take):
        failure = run(installer(has_pip) + ["--no-deps", "--editable", folder], check=False)
        if failure:
            # Of a package that the user has not installed, any other failure is one for the base's check to show.
            may_be_old = may_take or "Multiple top-level" in failure
            is_excused = package["is_as_installed"] and (
                re.search(UNREACHABLE, failure) or may_be_old and fails_on_the_base(package, has_pip)
            )
            if not is_excused:
                sys.exit(failure)
            package["is_installable"] = False
        else:
            may_take = False
    if may_take:
        take(theirs)
        write_generated()
    ours = next((dist for dist in installed([SITE]).values() if source_of(dist) == folder), None)
    if not ours:
        write_generated()
    name = normal(ours.metadata["Name"]) if ours else package["name"]
    if not ours or name in installed(path for path in sys.path if Path(path) != SITE):
        put_first(package)
    return ours or theirs


def has_own_list(package):
    """Whether `pyproject.toml` lists its dependencies, in which case the plan has them and the metadata may be old."""
    path = Path(package["folder"], "pyproject.toml")
    text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    is_dynamic = re.search(r"""^dynamic\s*=\s*\[[^\]]*["'](optional-)?dependencies""", text, re.MULTILINE)
    return "[tool.poetry" in text or re.search(r"^\[project\]", text, re.MULTILINE) and not is_dynamic


def write_launchers():
    """A program of another environment would not see this one's packages."""
    for dist in installed(sys.path).values():
        for entry in dist.entry_points:
            if entry.group == "console_scripts" and "/" not in entry.name and not os.path.lexists(BIN / entry.name):
                module, _, function = (part.strip() for part in entry.value.split("[")[0].partition(":"))
                code = "import sys\nfrom {} import {}\nif __name__ == '__main__':\n    sys.exit({}())\n"
                write_program(BIN / entry.name, code.format(module, function.split(".")[0], function).encode())


def answer_to_the_users_name():
    """Commands may name the environment as it is called in the checkout."""
    if USERS and USERS.startswith(CHECKOUT + "/"):
        alias = Path(WORKTREE + USERS[len(CHECKOUT) :])
        if alias.parent.is_dir() and not os.path.lexists(alias):
            alias.mkdir()
            (alias / ".gitignore").write_text("*\n")
            for name in ("bin", "lib", "pyvenv.cfg"):
                (alias / name).symlink_to(BIN.parent / name)


def main():
    sites = glob.glob(glob.escape(USERS) + "/lib/*/site-packages") if USERS else []
    users = installed(sites)
    take_loose_paths(sites, users)
    has_pip = provide_pip(users)
    own = {package["name"] for package in PLAN["packages"]}
    required = list(PLAN["required"])
    optional = list(PLAN["optional"])
    declared_on_base = list(PLAN["base"]["lines"])
    # A line such as `-e .[test]` or `project[test]` asks for the project's own extras.
    own_lines = [line for line in required if re.match(r"(-e\s*)?\./?(\[|$)", line) or name_in(line) in own - {""}]
    extras = {normal(extra) for extra in PLAN["extras"]}.union(*map(extras_in, own_lines))
    asked_for = set().union(*map(extras_in, own_lines))
    required = [line for line in required if line not in own_lines]
    for package in PLAN["packages"]:
        dist = install_package(package, users, has_pip)
        if dist:
            own.add(normal(dist.metadata["Name"]))
            every_extra = {normal(extra) for extra in dist.metadata.get_all("Provides-Extra") or []}
            if has_own_list(package):
                required += set(requirements_of(dist, asked_for)) - set(requirements_of(dist, set()))
            else:
                required += requirements_of(dist, extras)
                optional += requirements_of(dist, every_extra)
                declared_on_base += [dist.metadata["Name"] + "[" + ",".join(every_extra) + "]"]
    required = [line for line in required if name_in(line) not in own - {""}]
    wanted = [line for line in PLAN["wanted"] if name_in(line) not in own]

    # What the base uses without declaring it, the user has declared by installing it.
    undeclared = set(users) - closure(declared_on_base, users)
    kept = [name for name in undeclared - own if is_used_by_the_base(users[name])]
    others = {name: dist for name, dist in users.items() if name not in own}
    if not declared_on_base and not any(package["name"] or package["is_installable"] for package in PLAN["packages"]):
        borrow_all(sites, others)
        others = {}
    for name in closure(required + wanted + optional + kept, others):
        if is_editable(others[name]) or not is_from_the_checkout(others[name]):
            take(others[name])
        else:
            required.append("-e " + shlex.quote(WORKTREE + source_of(others[name])[len(CHECKOUT) :]))

    if PLAN["sync"]:
        run(PLAN["sync"])
    if required or wanted:
        if wanted and install(required + wanted, has_pip, check=False) is None:
            required = []
        if required:
            install(required, has_pip, check=True)
        # The installer may have put a release of the project in its place, as a dependency of something else.
        for package in PLAN["packages"]:
            install_package(package, users, has_pip)
    write_launchers()
    answer_to_the_users_name()


main()
