import { createHash } from 'node:crypto';
import type { Report } from '../model/findings/types.js';
import { escapeHtml } from '../util/escape.js';
import { SCRIPT, STYLE } from './html-assets.js';
import { DATA_ELEMENT_ID } from './html-data.js';
import { pageData } from './html-page-data.js';
import { withoutScript } from './html-plain.js';
import { safeJson } from './json.js';

function hashOf(source: string): string {
  return `'sha256-${createHash('sha256').update(source).digest('base64')}'`;
}

/** Only our own script and style run, nothing loads, and no string can be turned into markup. */
function securityPolicy(): string {
  return [
    "default-src 'none'",
    `script-src ${hashOf(SCRIPT)}`,
    `style-src ${hashOf(STYLE)}`,
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');
}

/** One file that needs no network. */
export function renderHtml(report: Report): string {
  const data = pageData(report);
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${securityPolicy()}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>${escapeHtml(data.title)} - eks-auditor</title>
<style>${STYLE}</style>
</head>
<body>
<main class="plain">
${withoutScript(report)}
</main>
<script type="application/json" id="${DATA_ELEMENT_ID}">${safeJson(data).replaceAll('<', '\\u003c')}</script>
<script>${SCRIPT}</script>
</body>
</html>
`;
}
