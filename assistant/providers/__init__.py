"""Language models behind one interface. Nothing in this package knows of the database."""

from pkgutil import resolve_name

from assistant.providers.base import Provider, ProviderSetupError

# Imported on demand, because each SDK takes about a second to load.
PROVIDERS = {
    "local": "assistant.providers.local.model:LocalModel",
    "anthropic": "assistant.providers.anthropic_messages:AnthropicMessages",
    "openai": "assistant.providers.openai_responses:OpenAIResponses",
    "openai-chat": "assistant.providers.chat_completions:ChatCompletions",
    "gemini": "assistant.providers.gemini_interactions:GeminiInteractions",
}


def load(name: str) -> Provider:
    """Make the provider for a name such as "anthropic:claude-sonnet-5-6". Sends nothing."""
    protocol, _, model = name.partition(":")
    if protocol not in PROVIDERS or not model:
        forms = ", ".join(f"{known}:ID" for known in PROVIDERS)
        raise ProviderSetupError(f"{name!r} is not a model name; use one of {forms}.")
    provider: Provider = resolve_name(PROVIDERS[protocol])(model)
    return provider
