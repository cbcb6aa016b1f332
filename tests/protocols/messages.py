"""Raw MCP and A2A requests, and the agent card for one version of A2A."""

from a2a.client import A2ACardResolver


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def message_send(*parts):
    message = {"messageId": "m1", "role": "user", "parts": parts}
    return {"jsonrpc": "2.0", "id": 7, "method": "message/send", "params": {"message": message}}


async def card_for(server, version):
    card = await A2ACardResolver(server.client(), server.url).get_agent_card()
    (interface,) = [each for each in card.supported_interfaces if each.protocol_version == version]
    del card.supported_interfaces[:]
    card.supported_interfaces.append(interface)
    return card
