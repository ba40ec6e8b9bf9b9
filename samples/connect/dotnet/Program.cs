using Microsoft.Extensions.AI;
using ModelContextProtocol.Client;

var url = Environment.GetEnvironmentVariable("TOOLS_URL");
var token = Environment.GetEnvironmentVariable("TOOLS_TOKEN");

await using var client = await McpClient.CreateAsync(new HttpClientTransport(new()
{
    Endpoint = new Uri($"{url}/mcp"),
    AdditionalHeaders = new Dictionary<string, string> { ["Authorization"] = $"Bearer {token}" },
}));

// For chatClient.AsAIAgent(instructions: ..., tools: tools).
List<AITool> tools = [.. await client.ListToolsAsync()];
