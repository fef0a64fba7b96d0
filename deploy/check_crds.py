"""Validates the manifests against KubeRay's CRDs, as strictly as `kubectl apply` does.

python deploy/check_crds.py KUBERAY/ray-operator/config/crd/bases
kubectl get crd rayservices.ray.io rayjobs.ray.io -o yaml | python deploy/check_crds.py /dev/stdin
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft7Validator

MANIFESTS = Path(__file__).parent / "kubernetes"


def read_schemas(source: Path) -> dict[tuple[str, str], Any]:
    files = source.glob("*.yaml") if source.is_dir() else [source]
    documents = [yaml.safe_load(file.read_text()) for file in files]
    return {
        (f"{crd['spec']['group']}/{version['name']}", crd["spec"]["names"]["kind"]): closed(
            version["schema"]["openAPIV3Schema"]
        )
        for document in documents
        for crd in document.get("items", [document])
        for version in crd["spec"]["versions"]
    }


def closed(schema: dict[str, Any]) -> dict[str, Any]:
    """JSON Schema allows unknown fields, which Kubernetes refuses."""
    if "properties" in schema and not schema.get("x-kubernetes-preserve-unknown-fields"):
        schema.setdefault("additionalProperties", False)
    inner = [schema.get("items"), schema.get("additionalProperties")]
    for part in [*schema.get("properties", {}).values(), *inner]:
        if isinstance(part, dict):
            closed(part)
    return schema


def faults(manifest: dict[str, Any], schemas: dict[tuple[str, str], Any]) -> Iterator[str]:
    if schema := schemas.get((manifest["apiVersion"], manifest["kind"])):
        for error in Draft7Validator(schema).iter_errors(manifest):
            yield f"{error.json_path}: {error.message}"
    else:
        yield f"no CRD for {manifest['kind']} was given"


def main(source: Path) -> int:
    schemas, failed = read_schemas(source), False
    for path in sorted(MANIFESTS.glob("ray-*.yaml")):
        found = list(faults(yaml.safe_load(path.read_text()), schemas))
        print(f"{path.name}:", "; ".join(found) or "valid")
        failed |= bool(found)
    return failed


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
