// Package syntax turns a client's text into statements.
//
// Text passes through four steps:
//
//  1. [Split] cuts it into tokens and statements with a lexer of our own, which also yields a
//     statement's plan-cache key ([Source.Shape]) and its loggable form ([Mask]) without a parse.
//  2. The nesting of the tokens is bounded, since PostgreSQL's parser is C code that would overflow
//     its stack and take the process with it.
//  3. Additions inside a query ($name, IDENTIFIER, LEFT SEMI JOIN, CHANGES) are lowered to plain
//     PostgreSQL text, which views and streams can store and parse again.
//  4. A statement that PostgreSQL lacks goes to a recursive-descent parser, and any other to
//     PostgreSQL's own grammar. Where PostgreSQL gives a text a meaning, that meaning wins.
//
// Every location in a parsed statement is a byte offset into its lowered text.
// [Parsed.ClientOffset] maps it back to what the client sent.
package syntax
