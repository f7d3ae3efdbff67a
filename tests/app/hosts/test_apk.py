"""What can be checked of the APK without an Android SDK."""

import ast
import configparser
import re
import runpy
import subprocess
import sys
from importlib.metadata import packages_distributions
from xml.etree import ElementTree

import pytest

from tests.app.dentist import ROOT
from tests.app.hosts.java_stubs import write_stubs

JAVA = sorted((ROOT / "app/android/java").rglob("*.java"))
# python-for-android's activity, with the two methods that it inherits from SDL's.
PYTHON_ACTIVITY = """package org.kivy.android;
public class PythonActivity extends android.app.Activity {
    public static void onNativeKeyDown(int key) {}
    public static void onNativeKeyUp(int key) {}
    protected void onCreate(android.os.Bundle state) {}
}"""


@pytest.fixture(scope="module")
def spec():
    parser = configparser.ConfigParser()
    parser.read(ROOT / "app/buildozer.spec")
    return parser["app"]


def compile_java(sources, folder):
    write_stubs(" ".join(sources.values()).replace("onCreate", "") + " import android.app.Activity;", folder)
    for name, text in {**sources, "PythonActivity.java": PYTHON_ACTIVITY}.items():
        (folder / name).write_text(text)
    command = ["javac", "-J-XX:TieredStopAtLevel=1", "-d", folder / "out", *folder.rglob("*.java")]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_the_java_compiles_against_the_android_api_and_has_what_python_calls(tmp_path):
    compiled = compile_java({path.name: path.read_text() for path in JAVA}, tmp_path)
    assert compiled.returncode == 0, compiled.stderr

    public = subprocess.check_output(["javap", "-public", *tmp_path.glob("out/org/mdoc/*.class")], text=True)
    adapters = "".join(path.read_text() for path in (ROOT / "app/mdoc_app/hosts/android").glob("*.py"))
    called = set(re.findall(r"(?:self\._camera|java\.MainActivity)\.(\w+)", adapters))
    assert len(called) > 5
    assert called <= set(re.findall(r"(\w+)[(;]", public))


@pytest.mark.slow
def test_that_check_catches_a_wrong_call(tmp_path):
    sources = {path.name: path.read_text().replace("(byte) 92", "92") for path in JAVA}
    assert "JPEG_QUALITY" in compile_java(sources, tmp_path).stderr


def test_mypy_and_pyjnius_see_the_same_classes():
    tree = ast.parse((ROOT / "app/mdoc_app/hosts/android/java.py").read_text())
    branches = next(node for node in tree.body if isinstance(node, ast.If))
    checked = {}
    for node in branches.body:
        if isinstance(node, ast.ImportFrom):
            checked |= {each.name: f"{node.module}.{each.name}" for each in node.names}
        else:
            checked[node.targets[0].id] = f"{checked[node.value.value.id]}${node.value.attr}"
    loaded = {node.targets[0].id: node.value.args[0].value for node in branches.orelse}
    assert loaded.items() <= checked.items()
    adapters = "".join(path.read_text() for path in (ROOT / "app/mdoc_app/hosts/android").glob("*.py"))
    assert set(re.findall(r"\bjava\.([A-Z]\w+)", adapters)) & checked.keys() <= loaded.keys()


def imports_of(module, found):
    """Everything that a module can import, however late, through all of our own modules."""
    stems = [ROOT / top / module.replace(".", "/") for top in ("core", "device", "app", "app/android")]
    paths = [
        path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.exists()
    ]
    if module not in found:
        found.add(module)
        for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text()))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                parent = getattr(node, "module", None)
                for name in (
                    parent,
                    *(f"{parent}.{each.name}" if parent else each.name for each in node.names),
                ):
                    imports_of(name or module, found)
    return found


@pytest.mark.slow
def test_the_spec_lists_every_package_that_the_app_can_import(spec):
    listed = {each.strip().partition("==")[0].lower() for each in spec["requirements"].split(",")}
    roots = {name.partition(".")[0] for name in imports_of("main", set())} - sys.stdlib_module_names
    roots -= {"main", "mdoc", "mdoc_device", "mdoc_app", "java", "javax"}
    # These are imported late, where the phone never goes. test_phone_twin.py runs without them.
    desktop_only = {"onnx", "onnxruntime", "pi_heif", "simplejpeg", "uharfbuzz"}
    recipes = {"cv2": ["opencv"], "jnius": ["pyjnius"], "android": ["android"]}
    names = packages_distributions() | recipes
    assert {"kivy", "fpdf", "httpx"} < roots
    assert {names[root][0].lower().replace("_", "-") for root in roots - desktop_only} <= listed


def test_the_spec_names_real_files_and_keeps_patients_out_of_the_cloud(spec):
    assert spec["android.allow_backup"] == "False"
    assert "STORAGE" not in spec["android.permissions"]
    for key in "p4a.hook", "android.add_src", "android.res_xml", "icon.filename", "version.filename":
        assert (ROOT / "app" / spec[key]).exists()


def test_the_hook_adds_one_private_file_provider(tmp_path, monkeypatch):
    manifest, android = (
        tmp_path / "src/main/AndroidManifest.xml",
        "http://schemas.android.com/apk/res/android",
    )
    manifest.parent.mkdir(parents=True)
    manifest.write_text(f'<manifest xmlns:android="{android}"><application></application></manifest>')
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        runpy.run_path(str(ROOT / "app/android/hook.py"))["after_apk_build"](None)
    (provider,) = ElementTree.parse(manifest).findall("application/provider")
    assert provider.get(f"{{{android}}}exported") == "false"
