import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import typer
from pydantic import Field
from typer.testing import CliRunner

import scenetale
from fixtures.pictures import sample
from scenetale.cli.flags import with_options
from scenetale_core.options import Options, Telling

PROJECT = Path(__file__).parents[1]


def test_help_imports_nothing_heavy(cli):
    done = cli("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert re.search(r"^  caption .*^  story ", done.stdout, re.MULTILINE | re.DOTALL)
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "typer" in imported
    assert not imported & {"torch", "ray", "numpy", "pyarrow", "PIL", "boto3", "kafka", "fastapi"}


def test_flags_come_from_the_options():
    class Sorting(Options):
        by_name: list[str] = Field([], description="The keys.")
        stable: bool = True

    app, received = typer.Typer(rich_markup_mode=None), []

    @app.command()
    @with_options
    def run(path: str, telling: Telling, sorting: Sorting):
        received.extend([path, telling, sorting])

    CliRunner().invoke(app, ["a", "--objects", "-1", "--by-name", "x", "--no-stable"])
    assert received == ["a", Telling(objects=-1), Sorting(by_name=["x"], stable=False)]
    assert "The keys." in CliRunner().invoke(app, ["--help"]).output


@pytest.mark.parametrize("name", scenetale.__all__)
def test_public_names_resolve(name):
    assert getattr(scenetale, name).__name__ == name


def test_the_wheel_runs_beside_a_users_own_modules(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=PROJECT, check=True)
    [wheel] = tmp_path.glob("*.whl")
    site, home = tmp_path / "site", tmp_path / "home"
    zipfile.ZipFile(wheel).extractall(site)
    home.mkdir()
    for name in ("models", "services", "core", "ray_jobs"):
        (home / f"{name}.py").write_text("raise SystemExit('a module of the user was imported')")
    sample("coffee").save(home / "coffee.jpg")
    script = (
        "import sys, scenetale.cli; scenetale.cli.build_app()\n"
        "print(scenetale.Captioner().caption(['coffee.jpg'])[0].caption)\n"
        "import scenetale_jobs, scenetale_services\n"
        "[print(*m.__path__) for n, m in sys.modules.items()"
        " if n.startswith('scenetale') and '.' not in n]"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=home,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    caption, *modules = done.stdout.splitlines()
    assert re.fullmatch(r"[A-Z].+\.", caption)
    assert len(modules) == 5 and all(module.startswith(str(site)) for module in modules)


def test_torch_still_compiles_and_optimises_once_the_decoder_is_imported():
    program = """if True:
        import sys, scenetale_models.decoder, torch, torch_geometric
        assert "torch._dynamo" not in sys.modules
        layer = torch.nn.Linear(1, 1)
        torch.optim.AdamW(layer.parameters()).step()
        assert torch_geometric.is_torch_instance(torch.compile(layer), torch.nn.Linear)
    """
    subprocess.run([sys.executable, "-c", program], check=True)
