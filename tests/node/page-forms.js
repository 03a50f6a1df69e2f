// Definitions for the ready page's tests.

const options = (...labels) => labels.map((label) => ({ value: label.toLowerCase(), label }));
const required = { validation: { required: true } };

export const NAME = { key: "name", type: "text", label: "Name", ...required };
export const FILE = { key: "cv", type: "file", label: "CV" };

export const EVERY_TYPE = {
  title: "Workshop <b>sign-up</b>",
  description: "Two days of talks and exercises. It takes a minute to sign up.",
  submit: { label: "Sign up" },
  fields: [
    { ...NAME, placeholder: "Ada Lovelace" },
    { key: "email", type: "email", label: "Email", helperText: "Your ticket goes here.", ...required },
    { key: "phone", type: "phone", label: "Phone" },
    { key: "source", type: "hidden", defaultValue: "direct" },
    { key: "campaign", type: "hidden", defaultValue: 7 },
    {
      type: "section",
      title: "Your visit",
      description: "You can change this later.",
      fields: [
        { key: "day", type: "date", label: "Day" },
        { key: "hour", type: "time", label: "Hour" },
        { key: "leaving", type: "datetime", label: "Leaving" },
        { key: "seats", type: "number", label: "Seats", defaultValue: 2, validation: { min: 1 } },
        { key: "track", type: "select", label: "Track", options: options("Design", "Code") },
        { key: "meal", type: "radio", label: "Meal", options: options("Fish", "Vegan"), ...required },
        { key: "topics", type: "multiselect", label: "Topics", options: options("Rust", "SQL", "CSS"), defaultValue: ["sql"] },
      ],
    },
    { key: "likely", type: "scale", label: "Likely to return", validation: { min: 0, max: 10 }, options: [{ value: "0", label: "Never" }, { value: "10", label: "Surely" }] },
    { key: "stars", type: "rating", label: "Last year" },
    { key: "notes", type: "textarea", label: "Notes" },
    FILE,
    { key: "news", type: "switch", label: "Send me news", defaultValue: true },
    { key: "parking", type: "checkbox", label: "I need parking" },
  ],
};

export const CONDITIONAL = {
  title: "Team",
  fields: [
    NAME,
    { key: "team", type: "checkbox", label: "With a team" },
    { type: "section", title: "The team", fields: [{ key: "size", type: "number", label: "Size", show: [{ field: "team", eq: true }], ...required }] },
  ],
};

export const STEPS = {
  title: "Quote",
  steps: [
    {
      id: "who",
      title: "About you",
      fields: [NAME, { key: "kind", type: "radio", label: "Kind", options: options("Person", "Company", "Browsing"), ...required }],
      routes: [{ to: "survey", show: [{ field: "kind", eq: "person" }] }, { to: null, show: [{ field: "kind", eq: "browsing" }] }],
    },
    { id: "company", title: "Your company", fields: [{ key: "vat", type: "text", label: "VAT number", ...required }] },
    { id: "survey", title: "Survey", skip: {}, fields: [{ key: "heard", type: "text", label: "Heard from", ...required }] },
    { id: "last", title: "Anything else", fields: [{ key: "notes", type: "textarea", label: "Notes" }] },
  ],
};
