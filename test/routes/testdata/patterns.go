package cli

import (
	"reflect"
)

// patternsOf finds the patterns inside an http.ServeMux, which has no way to list them.
func patternsOf(mux any) (patterns []string) {
	seen := map[uintptr]bool{}
	var walk func(reflect.Value)
	walk = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Pointer:
			if !v.IsNil() && !seen[v.Pointer()] {
				seen[v.Pointer()] = true
				walk(v.Elem())
			}
		case reflect.Struct:
			if v.Type().String() == "http.pattern" {
				patterns = append(patterns, v.FieldByName("str").String())
				return
			}
			for i := range v.NumField() {
				walk(v.Field(i))
			}
		case reflect.Slice:
			for i := range v.Len() {
				walk(v.Index(i))
			}
		case reflect.Map:
			for each := v.MapRange(); each.Next(); {
				walk(each.Value())
			}
		}
	}
	walk(reflect.ValueOf(mux))
	return patterns
}
