"""The store on an OpenSearch cluster. docs/opensearch.md describes its guarantees."""
