import re
import subprocess
import sys

from prometheus_client.parser import text_string_to_metric_families

from tests.support.calls import status, submit, summary
from tests.support.deployments import Deployment
from tests.support.servers import wait_until


def test_the_api_imports_nothing_heavy():
    heavy = {"umap", "numba", "sklearn", "matplotlib", "scipy", "cv2", "statsmodels", "rasterio"}
    probe = (
        "import sys, cropline_api.app; cropline_api.app.create_app().openapi(); "
        f"assert not (found := {heavy} & set(sys.modules)), found"
    )
    subprocess.run([sys.executable, "-c", probe], check=True)


def test_readiness_lists_each_dependency(service):
    report = service.http_with(None).get("/readyz").json()
    assert report["checks"] == {"database": "ok", "broker": "ok", "storage": "ok"}


def test_metrics_count_requests_jobs_and_slots(service, http, gate):
    summary(http, submit(http, "echo"))
    live = submit(http, gate=gate)
    wait_until(lambda: status(http, live)["status"] == "running")
    text = http.get("/metrics").text
    samples = [
        sample for family in text_string_to_metric_families(text) for sample in family.samples
    ]

    def value(name, **labels):
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    assert value("cropline_http_request_seconds_count", route="/jobs/{job_id}", status="200") >= 2
    assert value("cropline_jobs_live", process="probe", status="running") >= 1
    assert value("cropline_jobs_ended", process="echo", status="successful") >= 1
    assert (value("cropline_worker_slots"), value("cropline_database_up")) == (2, 1)
    assert live not in text


def test_a_chained_job_does_not_count_as_waiting_for_a_worker(deploy, gate):
    with deploy() as service:
        first = submit(service.http, gate=gate)
        submit(service.http, dataset={"href": f"/jobs/{first}/results/table"})
        wait_until(lambda: status(service.http, first)["status"] == "running")
        assert "cropline_oldest_waiting_job_seconds 0.0\n" in service.http.get("/metrics").text


def test_memory_is_reported_for_each_of_several_api_processes(tmp_path, servers):
    service = Deployment(tmp_path, servers)
    try:
        service.start_api("--processes=2")

        def memory():
            families = text_string_to_metric_families(service.http.get("/metrics").text)
            return [f.samples for f in families if f.name == "process_resident_memory_bytes"]

        wait_until(lambda: [len(samples) for samples in memory()] == [2])
        wait_until(lambda: all(sample.value > 50e6 for sample in memory()[0]))
    finally:
        service.__exit__()


def test_one_request_id_ties_the_apis_and_the_workers_logs(service, http, key):
    request_id = f"trace-{key[-8:]}"
    job = submit(http, "echo", headers={"X-Request-ID": request_id})

    def messages():
        lines = [line for line in service.log_lines() if line.get("request_id") == request_id]
        return {line["message"] for line in lines if line["job_id"] == job}

    wait_until(lambda: messages() == {"request", "task ended"})
    replaced = http.get("/jobs", headers={"X-Request-ID": "a b"}).headers["x-request-id"]
    assert re.fullmatch("[0-9a-f]{16}", replaced)
