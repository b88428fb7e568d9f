# shellcheck shell=bash
# real-job.sh pack   makes a project of some of Python's own packages, with tests, and packs it
# real-job.sh run    unpacks it, installs packages from files, compiles it, and tests it
set -euo pipefail
if [[ $1 == pack ]]; then
  mkdir -p project/src
  cp -r /usr/lib/python3/dist-packages/{pygments,parso} project/src
  find project -name __pycache__ -prune -exec rm -r {} +
  cat >project/src/test_project.py <<'END'
import pathlib, unittest
import parso, pygments, pygments.formatters, pygments.lexers

class Sources(unittest.TestCase):
    def test_each_is_parsed_and_coloured(self):
        for path in pathlib.Path("parso/python").glob("*.py"):
            text = path.read_text()
            self.assertEqual(parso.parse(text).get_code(), text)
            self.assertIn("<span", pygments.highlight(text, pygments.lexers.PythonLexer(), pygments.formatters.HtmlFormatter()))
END
  tar czf project.tgz project
  rm -r project
else
  tar xzf project.tgz
  cd project/src
  pip install --quiet --no-index --no-compile --find-links /usr/share/python-wheels --target ../packages pip setuptools
  python3 -m compileall -q .
  python3 -m unittest -q test_project
  cd ../..
  rm -r project
fi
