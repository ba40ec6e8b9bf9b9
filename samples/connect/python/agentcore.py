import os

# For boto3.client("bedrock-agentcore-control").create_gateway_target(**target).
target = {
    "gatewayIdentifier": os.environ["GATEWAY_ID"],
    "name": "api",
    "targetConfiguration": {"mcp": {"mcpServer": {"endpoint": f"{os.environ['TOOLS_URL']}/mcp"}}},
    "credentialProviderConfigurations": [
        {
            "credentialProviderType": "API_KEY",
            "credentialProvider": {
                "apiKeyCredentialProvider": {
                    "providerArn": os.environ["TOKEN_PROVIDER_ARN"],
                    "credentialLocation": "HEADER",
                    "credentialParameterName": "Authorization",
                    "credentialPrefix": "Bearer",
                }
            },
        }
    ],
}
