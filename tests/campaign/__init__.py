"""The fault campaign of docs/campaign.md. scripts/campaign runs it, in namespaces of its own."""
