"""What a person does and sees on many pages."""

from cropline.processes.display_names import input_label
from cropline.processes.registry import processes


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def run(page):
    page.get_by_role("button", name="Run", exact=True).click()


def report(page):
    return page.frame_locator("iframe[title=Report]").locator("body")


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name, exact=True).click()
    return started.value.path().read_bytes()


def results(http, page):
    return http.get(f"/jobs/{page.url.rpartition('/')[2]}/results").json()


def title_of(process_id, output=None):
    process = processes()[process_id]
    return process.outputs[output].title if output else process.title


def label_of(process_id, name):
    return input_label(processes()[process_id], name)


def upload_in(page, name):
    """The file input beside a form's field."""
    return page.locator(f"#field-{name} [type=file]").first
