package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/tool/toolconfirmation"
)

type runnable interface {
	Run(agent.Context, any) (map[string]any, error)
}

type turn struct{ agent.StrictContextMock }

func (*turn) ToolConfirmation() *toolconfirmation.ToolConfirmation { return nil }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func answer(value any) { fmt.Printf("@@%s\n", must(json.Marshal(value))) }

func main() {
	ctx := &turn{agent.NewStrictContextMock(context.Background())}
	tools, names := map[string]runnable{}, []string{}
	for _, one := range must(must(apiTools()).Tools(ctx)) {
		tools[one.Name()], names = one.(runnable), append(names, one.Name())
	}
	answer(names)
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		name, text, _ := strings.Cut(input.Text(), " ")
		if result, err := tools[name].Run(ctx, json.RawMessage(text)); err != nil {
			answer(err.Error())
		} else {
			answer(result)
		}
	}
}
