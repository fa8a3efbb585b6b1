import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.servers import bearer


def scrape(server, key):
    reply = httpx.get(f"{server.url}/metrics", headers=bearer(key), verify=False, timeout=30)
    return reply.raise_for_status().text


def total(text, name, **labels):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return sum(each.value for each in samples if each.name == name and each.labels.items() >= labels.items())
