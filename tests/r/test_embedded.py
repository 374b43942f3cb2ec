import subprocess
import sys


def test_rpy2_passes_r_objects_in_and_gives_the_object_that_reticulate_reads(under_rpy2, rscript):
    under_rpy2("rpy2_session.py")
    output = rscript("""
        attach(readRDS("fits.rds"))
        cat(identical(value(converted), value(own)), sum(is.na(predict(converted, d))))
    """)
    assert output == "TRUE 4"


def test_importing_needs_neither_r_nor_rpy2():
    code = "import sys; sys.modules['rpy2'] = None; import ssitr.r; ssitr.r.activate()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].startswith("ssitr.errors.SsitrError: This needs rpy2")
