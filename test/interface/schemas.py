"""From a JSON schema, a config's or a request's, to entries of the pin."""

import json

_WORDS = {"string": "text", "array": "list", "object": "mapping"}


def keys_of(owner, schema, definitions, documents=(), defaults=None):
    """Each nested mapping is an owner of its own, so a new optional one may have required keys.

    `documents` names, by their title, the schemas that are pinned elsewhere.
    """
    found, required = {owner: {}}, schema.get("required", ())

    def describe(key, node, default):
        title = node.get("$ref", "").rpartition("/")[2]
        if title in documents:
            return documents[title]
        node = definitions[title] if title else node
        if "anyOf" in node:
            return " or ".join(sorted({describe(key, each, default) for each in node["anyOf"]}))
        if "properties" in node:
            found.update(keys_of(f"{owner} / {key}", node, definitions, documents, default))
            return "section"
        if choices := node.get("enum", [node["const"]] if "const" in node else []):
            found[owner].update({f"{key} = {choice}": "choice" for choice in choices})
            return "choice"
        if parts := node.get("prefixItems"):
            return f"[{', '.join(describe(key, part, None) for part in parts)}]"
        word = _WORDS.get(kind := node.get("type", "anything"), kind)
        inner = node.get("items") or node.get("additionalProperties")
        return f"{word} of ({describe(key, inner, None)})" if isinstance(inner, dict) else word

    for key, node in schema.get("properties", {}).items():
        default = (defaults or {}).get(key, node.get("default"))
        kind = describe(key, node, default)
        if key in required:
            found[owner][key] = f"{kind}, required"
        elif default and kind in ("section", "null or section"):
            found[owner][key] = f"{kind}, present"
        else:
            found[owner][key] = f"{kind}, default {shown(default)}"
    return found


def model_keys(owner, model, documents=()):
    schema = model.model_json_schema()
    return keys_of(owner, schema, schema.get("$defs", {}), documents)


def shown(default):
    whole = isinstance(default, float) and default.is_integer()
    return json.dumps(int(default) if whole else default, default=str)
