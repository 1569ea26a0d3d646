package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
)

func spell(value any) string {
	var parts []string
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf(`"%x"`, value)
	case []any:
		for _, item := range value {
			parts = append(parts, spell(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case map[string]any:
		for key, item := range value {
			parts = append(parts, spell(key)+":"+spell(item))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return fmt.Sprint(value)
}

type Probe struct{ turns int }

func (probe *Probe) Move(turn Turn) Reply {
	probe.turns++
	time := "none"
	if !turn.TimeMs.IsNil() {
		time = fmt.Sprint(turn.TimeMs.Int())
	}
	note := fmt.Sprintf("%d %s %d %s", probe.turns, time, len(turn.Events), strings.Repeat("🂡я", 30000))
	return Reply{turn.Legal[0], note}
}

func (probe *Probe) End(result Value) {
	fmt.Println("scored", result.Get("scores").At(0))
}

func main() {
	if len(os.Args) == 1 {
		Run(func() Player { return &Probe{} })
		return
	}
	in := bufio.NewReader(os.Stdin)
	for {
		value, err := decode(in)
		if err != nil {
			return
		}
		fmt.Fprintf(os.Stderr, "%s\n%x\n", spell(value), encode(nil, value))
	}
}
