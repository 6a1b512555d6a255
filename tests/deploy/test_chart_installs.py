"""Helm against a real kube-apiserver, in a namespace that enforces the restricted Pod Security level."""

import json
import urllib.error

import pytest

from deploy.chart_schema import CHART
from tests.deploy.chart import NAMESPACE, RELEASE, HelmError, farm, helm, sdp
from tests.deploy.cluster import api_server

STREAM = "rtsp://hen:${PASSWORD}@192.0.2.1/audio"
CUSTOM_KINDS = {
    "monitoring.coreos.com/v1": ["ServiceMonitor", "PrometheusRule"],
    "keda.sh/v1alpha1": ["ScaledObject", "TriggerAuthentication"],
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("cluster")) as server:
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        server.request("/api/v1/namespaces", {"metadata": {"name": NAMESPACE, "labels": labels}})
        for api, kinds in CUSTOM_KINDS.items():
            for kind in kinds:
                define(server, *api.split("/"), kind)
        yield server


def define(cluster, group, version, kind):
    """A stand-in for the operator's own definition: it checks an object's metadata, and nothing of its spec."""
    plural, anything = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    versions = [{"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": anything}}]
    spec = {"group": group, "scope": "Namespaced", "names": {"plural": plural, "kind": kind}, "versions": versions}
    definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
    cluster.request("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)


def objects(cluster, plural, api="/api/v1", release=RELEASE):
    path = f"{api}/namespaces/{NAMESPACE}/{plural}?labelSelector=app.kubernetes.io/instance={release}"
    return {each["metadata"]["name"]: each for each in json.loads(cluster.request(path))["items"]}


def templates(cluster, release=RELEASE):
    found = [objects(cluster, plural, "/apis/apps/v1", release) for plural in ("deployments", "statefulsets")]
    return {name: each["spec"]["template"] for name, each in (found[0] | found[1]).items()}


def refused_pods(cluster, release=RELEASE):
    """Pod Security is enforced on pods alone, so each one is offered as its controller would offer it."""
    refused = set()
    for name, template in templates(cluster, release).items():
        try:
            pod = template | {"metadata": template["metadata"] | {"name": name}}
            cluster.request(f"/api/v1/namespaces/{NAMESPACE}/pods?dryRun=All", pod)
        except urllib.error.HTTPError as error:
            if b"violates PodSecurity" not in error.read():
                raise
            refused.add(name)
    return refused


def kept(cluster):
    """What must outlive a release: the passwords, and the very same volumes."""
    claims = {name: each["metadata"]["uid"] for name, each in objects(cluster, "persistentvolumeclaims").items()}
    passwords = objects(cluster, "secrets")["flockear-passwords"]["data"]
    return passwords, {name: uid for name, uid in claims.items() if "ingest" not in name}


def test_install_upgrade_with_an_aisle_rollback_and_reinstall(cluster):
    def run(verb, *arguments, values=None):
        done = helm(verb, RELEASE, *arguments, values=values, kubeconfig=cluster.kubeconfig)
        assert "Warning" not in done.stderr

    def farm_file():
        return objects(cluster, "configmaps")["flockear-farm"]["data"]["farm.yaml"]

    run("install", CHART, values=farm(a1=STREAM))
    first, first_farm, first_kept = templates(cluster), farm_file(), kept(cluster)
    assert (len(first), refused_pods(cluster)) == (9, set())
    assert [len(set(part.values())) for part in first_kept] == [4, 5]

    run("upgrade", CHART, values=farm(a1=STREAM, a2=f"{STREAM}2"))
    changed = {name.removeprefix("flockear-") for name, pod in templates(cluster).items() if pod != first.get(name)}
    assert changed == {"ingest-demo-a2", "classifier", "localizer", "alerting", "console"}
    assert "demo-a2" in farm_file()
    assert (kept(cluster), refused_pods(cluster)) == (first_kept, set())

    with pytest.raises(HelmError, match="would replace your farm"):
        run("upgrade", CHART, values={"logLevel": "debug"})

    run("rollback", "1")
    assert (templates(cluster), farm_file(), kept(cluster)) == (first, first_farm, first_kept)

    run("uninstall")
    assert not templates(cluster)
    run("install", CHART)
    assert "flockear-simulator" in templates(cluster)
    assert (kept(cluster), refused_pods(cluster)) == (first_kept, set())


def test_every_option_is_accepted_and_only_sound_cards_and_udp_ports_need_privilege(cluster):
    release = "a-name-of-the-most-thirty-long"
    rtp = {name: {"source": f"{name}.sdp", "node": "pi-1"} for name in ("one", "all")}
    values = farm(card={"source": "hw:CARD=Array", "node": "pi-1"}, a2={"id": "A_" * 20, "source": STREAM}, **rtp) | {
        "ingest": {"sdp": {"one.sdp": sdp("192.0.2.1", 5004), "all.sdp": sdp("239.69.0.1/32", 5006)}},
        "image": {"pullSecrets": ["registry"]},
        "storageClass": "local",
        "models": {"volume": {"persistentVolumeClaim": {"claimName": "models"}}, "cough": "farm.model"},
        "keda": {"enabled": True},
        "console": {"url": "https://console.farm.example", "tolerations": [{"operator": "Exists"}]},
        "ingress": {"enabled": True, "className": "traefik", "tlsSecret": "farm-tls"},
        "kafka": {"external": {"brokers": "k:9093", "caSecret": "ca", "username": "hen", "passwordSecret": "hen"}},
        "redis": {"external": {"urlSecret": "redis", "caSecret": "ca"}},
        "prometheus": {"external": {"url": "http://prometheus.monitoring:9090", "labels": {"release": "stack"}}},
        "grafana": {"external": True},
    }
    helm("install", release, CHART, values=values, kubeconfig=cluster.kubeconfig)
    assert len(templates(cluster, release)) == 8
    udp = {f"{release}-ingest-demo-{name}" for name in rtp}
    assert refused_pods(cluster, release) == {f"{release}-ingest-demo-card", *udp}

    values["ingest"] |= {"soundCard": {"resource": "example.com/sound"}}
    helm("upgrade", release, CHART, values=values, kubeconfig=cluster.kubeconfig)
    assert refused_pods(cluster, release) == udp
