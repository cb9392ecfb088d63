import { fill, isShown } from './dom.js';

const FEEDBACK_MILLISECONDS = 1500;

/** A page that is served over plain HTTP has no clipboard. The text is then selected for the reader to copy. */
async function copyCommand(block: Element): Promise<boolean> {
  const [code, copy] = [block.querySelector('code'), block.querySelector('button')];
  if (!code || !copy) return false;
  setTimeout(() => fill(copy, 'Copy'), FEEDBACK_MILLISECONDS);
  try {
    await navigator.clipboard.writeText(code.textContent ?? '');
    fill(copy, 'Copied');
    return true;
  } catch {
    getSelection()?.selectAllChildren(code);
    fill(copy, 'Selected');
    return false;
  }
}

export function handleCopyClick({ target }: MouseEvent): void {
  if (target instanceof Element && target.matches('.copy') && target.parentElement) copyCommand(target.parentElement);
}

/**
 * Only a command that the reader is shown, with its risk, and never the undo or the Terraform folded under it.
 * Gives the words for what it did.
 */
export async function copyFix(): Promise<string> {
  const fix = document.querySelector('main .first');
  if (!fix || !isShown(fix)) return 'Nothing copied: no fix is open.';
  fix.scrollIntoView({ block: 'nearest' });
  const command = fix.querySelector(':scope > .command');
  if (!command) return 'Nothing copied: this fix has no command.';
  const what = `the fix for ${document.querySelector('main .detail .cluster')?.textContent}`;
  return (await copyCommand(command)) ? `Copied ${what}.` : `Selected ${what}. Press Ctrl+C or ⌘C to copy it.`;
}
