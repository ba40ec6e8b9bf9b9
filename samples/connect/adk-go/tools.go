package main

import (
	"net/http"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/mcptoolset"
)

type bearer string

func (token bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(request)
}

// For llmagent.Config{Toolsets: []tool.Toolset{...}}.
func apiTools() (tool.Toolset, error) {
	return mcptoolset.New(mcptoolset.Config{
		Transport: &mcp.StreamableClientTransport{
			Endpoint:   os.Getenv("TOOLS_URL") + "/mcp",
			HTTPClient: &http.Client{Transport: bearer(os.Getenv("TOOLS_TOKEN"))},
		},
	})
}
