package example;

import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import org.springframework.ai.mcp.customizer.McpClientCustomizer;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

// Inject the ToolCallbackProvider bean, and give it to a ChatClient.
@SpringBootApplication
public class Application {
    @Bean
    McpClientCustomizer<HttpClientStreamableHttpTransport.Builder> bearerToken(
            @Value("${TOOLS_TOKEN}") String token) {
        return (name, transport) -> {
            if (name.equals("api")) {
                transport.httpRequestCustomizer((request, method, uri, body, context) ->
                        request.header("Authorization", "Bearer " + token));
            }
        };
    }

    public static void main(String[] args) {
        SpringApplication.run(Application.class, args);
    }
}
