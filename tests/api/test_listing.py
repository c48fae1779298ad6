import pytest

from cropline.jobs import listing
from cropline.store import keys
from tests.support.calls import ended, problem, submit, upload


def listed(http, path="/jobs", field="jobID", **query):
    """Every page's ids."""
    page, found = http.get(path, params=query).json(), []
    while True:
        found += [item[field] for item in page[path[1:]]]
        after = [link["href"] for link in page["links"] if link["rel"] == "next"]
        if not after:
            return found
        page = http.get(after[0]).json()


@pytest.fixture
def jobs(http):
    labels = [["north", "2026"], ["north"], {"farm": "south"}, []]
    job_ids = [submit(http, "echo", envelope={"labels": each}) for each in labels]
    job_ids.append(submit(http, fault="refuse", envelope={"labels": ["north"]}))
    for job_id in job_ids:
        ended(http, job_id)
    return job_ids


def test_filters_combine_and_pages_lose_nothing(http, jobs):
    assert listed(http, limit=2) == jobs[::-1]
    assert listed(http, id=[jobs[0], f"{jobs[3]},unknown"]) == [jobs[3], jobs[0]]
    assert listed(http, status="failed") == listed(http, processID="probe") == [jobs[4]]
    assert listed(http, status="failed,successful", limit=2) == jobs[::-1]
    assert listed(http, label="north", limit=1) == [jobs[4], jobs[1], jobs[0]]
    assert listed(http, label=["north", "2026"]) == [jobs[0]]
    assert listed(http, label="north", status="successful") == [jobs[1], jobs[0]]
    assert listed(http, label="farm=south") == [jobs[2]]


def test_a_label_too_common_to_lead_the_search_still_filters(service, key, jobs, monkeypatch):
    monkeypatch.setattr(listing, "COMMON", 2)
    tenant_id = keys.caller_with_hash(service.database, keys.hash_key(key)).tenant_id
    wanted = listing.JobFilter(statuses=["successful"], labels=["north"])
    with service.database.connect() as connection:
        found, _ = listing.page(connection, tenant_id, wanted, None, 10)
    assert [job.id for job in found] == [jobs[1], jobs[0]]


@pytest.mark.parametrize("common", [2, 5, 100])
def test_a_sync_is_the_same_whichever_index_leads(service, key, jobs, monkeypatch, common):
    monkeypatch.setattr(listing, "COMMON", common)
    tenant_id = keys.caller_with_hash(service.database, keys.hash_key(key)).tenant_id
    wanted = listing.JobFilter(statuses=["successful"], updated_since=0)
    with service.database.connect() as connection:
        first, cursor = listing.page(connection, tenant_id, wanted, None, 3)
        found = first + listing.page(connection, tenant_id, wanted, cursor, 3)[0]
    assert sorted(job.id for job in found) == jobs[:4]
    assert found == sorted(found, key=lambda job: (job.updated, job.id))


def test_updated_since_lists_what_has_changed(http, jobs):
    assert sorted(listed(http, updated_since="2000-01-01T00:00:00Z", limit=2)) == jobs
    changed = http.delete(f"/jobs/{jobs[1]}").json()["updated"]
    assert listed(http, updated_since=changed) == [jobs[1]]


def test_one_call_polls_five_hundred_ids(http, jobs):
    others = [f"{number:026x}" for number in range(495)]
    assert listed(http, id=others + jobs) == jobs[::-1]


def test_wrong_filters_are_named(http):
    problem(http.get("/jobs?status=done"), 422, "'done'", "'successful'")
    problem(http.get("/jobs?updated_since=yesterday"), 422, "updated_since")
    problem(http.get("/jobs?updated_since=2020-01-01&cursor=x"), 422, "cursor")
    assert listed(http, label="a\0b") == []


def test_datasets_are_paged_newest_first(http):
    ids = [upload(http) for _ in range(3)]
    assert listed(http, "/datasets", "id", limit=2) == ids[::-1]
    assert listed(http, "/images", "id") == []


def test_a_parameter_that_would_be_ignored_is_refused(http):
    problem(http.get("/jobs?processId=echo"), 422, "'processId'", "processID")
    problem(http.get("/jobs?datetime=2020-01-01T00:00:00Z/.."), 422, "updated_since")
    problem(http.post("/datasets?sheet=2", files={"file": ("a.csv", b"a\n1")}), 422, "-F")
    assert http.get("/jobs?f=json&_=1").is_success
