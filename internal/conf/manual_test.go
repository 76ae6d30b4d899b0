package conf

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// tables returns the manual's reference of all settings, in Markdown, one table an area.
func tables() string {
	byArea := map[string][]Info{}
	for _, info := range All() {
		byArea[info.Area] = append(byArea[info.Area], info)
	}
	cell := strings.NewReplacer("|", `\|`, "\n", " ").Replace
	var b strings.Builder
	for _, area := range slices.Sorted(maps.Keys(byArea)) {
		fmt.Fprintf(&b, "\n## %s\n\n| Setting | Default | Meaning |\n|---|---|---|\n", area)
		for _, info := range byArea[area] {
			fmt.Fprintf(&b, "| `%s` | %s | %s |\n", info.Key, cell(info.defaultText()), cell(info.Doc))
		}
	}
	b.WriteString("\n## Refused\n\nThese fail with the advice below, unless they are `false`.\n\n| Setting | Advice |\n|---|---|\n")
	for _, key := range slices.Sorted(maps.Keys(refused)) {
		fmt.Fprintf(&b, "| `%s` | %s |\n", key, cell(refused[key]))
	}
	return b.String()
}

func (i Info) defaultText() string {
	switch {
	case i.Fallback != "":
		return "as `" + i.Fallback + "`"
	case i.Default == "":
		return "none"
	}
	return "`" + i.Default + "`"
}
