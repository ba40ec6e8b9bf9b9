package example;

import java.util.Arrays;
import java.util.Map;
import java.util.Scanner;
import java.util.stream.Collectors;
import org.springframework.ai.tool.ToolCallback;
import org.springframework.ai.tool.ToolCallbackProvider;
import org.springframework.boot.CommandLineRunner;
import org.springframework.stereotype.Component;
import tools.jackson.databind.json.JsonMapper;

@Component
record Driver(ToolCallbackProvider provider) implements CommandLineRunner {
    @Override
    public void run(String... args) {
        Map<String, ToolCallback> tools = Arrays.stream(provider.getToolCallbacks())
                .collect(Collectors.toMap(tool -> tool.getToolDefinition().name(), tool -> tool));
        answer(tools.keySet());
        for (var input = new Scanner(System.in); input.hasNextLine(); ) {
            String[] call = input.nextLine().split(" ", 2);
            try {
                answer(tools.get(call[0]).call(call[1]));
            } catch (RuntimeException error) {
                answer(error.getMessage());
            }
        }
        System.exit(0);
    }

    private static void answer(Object value) {
        System.out.println("@@" + JsonMapper.shared().writeValueAsString(value));
    }
}
