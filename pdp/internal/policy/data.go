package policy

import (
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

const maxDataDepth = 200

// dataSource is a data file, kept so that a problem with a value can be given its line.
type dataSource struct {
	name   string
	folder call.Path // where under data its content goes
	text   []byte
	tree   *yaml.Node // parsed when first needed
}

// parseData merges a file into the data as OPA does: under its folder's path, whatever its name.
func (l *loader) parseData(name string, text []byte) {
	file := &dataSource{name: name, text: text}
	if dir := path.Dir(name); dir != "." {
		file.folder = strings.Split(dir, "/")
	}
	parse := parseYAML
	if path.Ext(name) == ".json" {
		parse = parseJSON
	}
	value, problems := parse(name, text)
	if l.problems = append(l.problems, problems...); len(problems) > 0 || value == nil {
		return
	}
	for _, key := range slices.Backward(file.folder) {
		value = call.Object{key: value}
	}
	object, ok := value.(call.Object)
	if !ok {
		l.problems.add(name, 1, "a data file at the top of the folder must hold keys and values: put this under a key")
		return
	}
	l.merge(file, nil, l.data, object)
	l.dataFiles = append(l.dataFiles, file)
}

func (l *loader) merge(file *dataSource, at call.Path, into, from call.Object) {
	for key, value := range from {
		old, present := into[key]
		oldObject, wasObject := old.(call.Object)
		object, isObject := value.(call.Object)
		switch {
		case !present:
			into[key] = value
		case wasObject && isObject:
			merged := maps.Clone(oldObject) // a YAML alias may share the old one
			into[key] = merged
			l.merge(file, append(at, key), merged, object)
		default:
			clash := append(at, key)
			other, _ := l.locate(clash)
			line, _ := file.locate(clash)
			l.problems.add(file.name, line, "data.%v is also set in %s: keep one", clash, other)
		}
	}
}

func parseJSON(name string, text []byte) (any, Problems) {
	return ParseJSONFile(name, text, call.Limits{Bytes: maxSourceBytes, Depth: maxDataDepth})
}

// checkData refuses data that would pass for rules, and schemas that would never be read.
func (l *loader) checkData() {
	if _, present := l.data["assent"]; present {
		l.addDataProblem(call.Path{"assent"}, "is kept for the rules of `package assent`: move this data to another key or folder")
	}
	misplaced := func(at call.Path) {
		if value, _ := at.In(l.data); looksLikeSchemas(value) {
			l.addDataProblem(at, "is never checked: Assent reads schemas from data.schemas, so put them under `schemas` in a file at the top of the folder")
		}
	}
	for key := range l.data {
		if key != "schemas" && nearest(key, []string{"schemas"}) != "" {
			misplaced(call.Path{key})
		}
	}
	for _, file := range l.dataFiles {
		if len(file.folder) > 0 {
			misplaced(slices.Concat(file.folder, call.Path{"schemas"}))
		}
	}
}

func looksLikeSchemas(value any) bool {
	tools, _ := value.(call.Object)
	for _, entry := range tools {
		if parts, _ := entry.(call.Object); parts["args"] != nil || parts["state"] != nil {
			return true
		}
	}
	return false
}

func (l *loader) addDataProblem(at call.Path, format string, args ...any) {
	file, line := l.locate(at)
	l.problems.add(file, line, "data.%v "+format, append([]any{at}, args...)...)
}

// locate finds the file and line that hold the most of a path.
func (l *loader) locate(at call.Path) (name string, line int) {
	deepest := -1
	for _, file := range l.dataFiles {
		if fileLine, depth := file.locate(at); depth > deepest {
			name, line, deepest = file.name, fileLine, depth
		}
	}
	return name, line
}

func (f *dataSource) locate(at call.Path) (line, depth int) {
	if at.Covers(f.folder) {
		return 1, len(at)
	}
	if !f.folder.Covers(at) {
		return 0, -1
	}
	if f.tree == nil {
		f.tree = new(yaml.Node)
		_ = yaml.Unmarshal(f.text, f.tree) // JSON is YAML too; where it is not, there is no line
	}
	line, depth = lineOf(f.tree, at[len(f.folder):])
	return line, len(f.folder) + depth
}
