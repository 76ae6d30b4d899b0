package encoding

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/function/kernel"
)

var urlFuncs = []*kernel.Func{
	kernel.Define("url_encode(text)", "Escapes text as a form does.", "url_encode('a b/é') => a+b%2F%C3%A9",
		kernel.On("string -> string", kernel.Map1(func(s string) string { return javaEscapes.Replace(url.QueryEscape(s)) }))),
	kernel.Define("url_decode(text)", "The inverse of url_encode.", "url_decode('a+b%2F') => a b/",
		kernel.On("string -> string", kernel.Row1(func(c *kernel.Call, s string) string {
			text, err := url.QueryUnescape(s)
			if err != nil {
				c.Raise("CANNOT_DECODE_URL", "In %s, two hex digits must follow each %%. Use try_url_decode for a null.", kernel.Quote(s))
			}
			return strings.ToValidUTF8(text, "\ufffd")
		}))),
	kernel.Define("try_url_decode(text)", "url_decode, or null for a bad escape.", "try_url_decode('%') => NULL", kernel.TryOf("url_decode")),
	kernel.Define("parse_url(url, part[, key])", "The HOST, PATH, QUERY, REF, PROTOCOL, FILE, AUTHORITY or USERINFO, or one value of the QUERY.",
		"parse_url('https://example.com/a?k=1', 'QUERY', 'k') => 1",
		kernel.On("string, string, string? -> string", kernel.Row2(parseURL))),
	kernel.Define("try_parse_url(url, part[, key])", "parse_url, or null for text that is no URL.", "try_parse_url('a b', 'HOST') => NULL",
		kernel.TryOf("parse_url")),
}

var (
	javaEscapes = strings.NewReplacer("~", "%7E", "%2A", "*")
	badInURL    = regexp.MustCompile("[\\x00-\\x20\\x7f\"<>\\\\^`{|}\\pZ]|%(?:.?[^0-9a-fA-F]|.?$)|#.*#|^:")
	hostAndPort = regexp.MustCompile(`^(\[[0-9a-fA-F:.]+\]|[a-zA-Z0-9](?:[a-zA-Z0-9.-]*[a-zA-Z0-9.])?)(?::\d*)?$`)
	urlScheme   = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`)
)

func parseURL(c *kernel.Call, text, part string) string {
	if badInURL.MatchString(text) {
		c.Fail("INVALID_URL", "%s is not a URL. Escape its special characters, or use try_parse_url for a null.", kernel.Quote(text))
		return ""
	}
	value, ok := urlPart(text, part)
	if len(c.Args) == 3 {
		value, ok = queryValue(value, kernel.Arg[string](c, 2))
		ok = ok && part == "QUERY"
	}
	if !ok {
		c.Null()
	}
	return value
}

// urlPart leaves escapes as they are, which net/url does not.
func urlPart(text, part string) (string, bool) {
	text, ref, hasRef := strings.Cut(text, "#")
	scheme := urlScheme.FindString(text)
	file, hasAuthority := strings.CutPrefix(text[len(scheme):], "//")
	hierarchical, authority := scheme == "" || hasAuthority || strings.HasPrefix(file, "/"), ""
	if hasAuthority {
		end := strings.IndexAny(file+"/", "/?")
		authority, file = file[:end], file[end:]
	}
	path, query, hasQuery := strings.Cut(file, "?")
	at := strings.IndexByte(authority, '@')
	switch part {
	case "PROTOCOL":
		return strings.TrimSuffix(scheme, ":"), scheme != ""
	case "AUTHORITY":
		return authority, authority != ""
	case "USERINFO":
		return authority[:max(at, 0)], at >= 0 && hostAndPort.MatchString(authority[at+1:])
	case "HOST":
		if m := hostAndPort.FindStringSubmatch(authority[at+1:]); m != nil {
			return m[1], true
		}
	case "PATH":
		return path, hierarchical
	case "FILE":
		return file, hierarchical
	case "QUERY":
		return query, hierarchical && hasQuery
	case "REF":
		return ref, hasRef
	}
	return "", false
}

func queryValue(query, key string) (string, bool) {
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, ok := strings.Cut(pair, "="); ok && name == key {
			return value, true
		}
	}
	return "", false
}
